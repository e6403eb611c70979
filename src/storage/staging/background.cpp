#include "storage/staging/background.h"

#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "storage/remote/http.h"
#include "storage/remote/retry.h"

namespace convoy::staging {
namespace {

/// They mostly wait for a server, so they are outside the thread budget.
constexpr int kThreads = 4;

struct Job {
  int64_t count = 0;
  std::function<bool(int64_t)> step;
  int64_t next = 0;
};

class Crew {
 public:
  Crew() {
    remote::start_http();
    threads_.reserve(kThreads);
    for (int i = 0; i < kThreads; ++i) threads_.emplace_back([this] { work(); });
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { stop_.request_stop(); }

  void add(Job job) {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::make_shared<Job>(std::move(job)));
    has_work_.notify_all();
  }

 private:
  void work() {
    const std::stop_token stop = remote::cancellation() = stop_.get_token();
    std::unique_lock lock(mutex_);
    while (has_work_.wait(lock, stop, [this] { return !jobs_.empty(); }) && !stop.stop_requested()) {
      const std::shared_ptr<Job> job = jobs_.front();
      if (job->next >= job->count) {
        jobs_.pop_front();
        continue;
      }
      const int64_t index = job->next++;
      lock.unlock();
      const bool goes_on = take_step(*job, index);
      lock.lock();
      if (!goes_on) job->next = job->count;
    }
  }

  static bool take_step(const Job& job, int64_t index) {
    try {
      return job.step(index);
    } catch (const std::exception&) {
      return false;
    }
  }

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<std::shared_ptr<Job>> jobs_;
  std::stop_source stop_;
  std::vector<std::jthread> threads_;
};

}  // namespace

void in_background(int64_t count, std::function<bool(int64_t)> step) {
  static Crew crew;
  crew.add({count, std::move(step)});
}

}  // namespace convoy::staging
