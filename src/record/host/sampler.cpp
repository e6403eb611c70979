#include "record/host/sampler.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "core/clock.h"
#include "core/sleep.h"
#include "record/host/group_probe.h"
#include "record/host/host_probe.h"
#include "record/host/network.h"
#include "record/host/pace.h"
#include "record/host/process_probe.h"
#include "record/nvml.h"

namespace convoy {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr double kPeriod = 0.1;
constexpr double kFinePeriod = 0.001;
constexpr double kFineShare = 0.035;  // Of a core. Where a reading costs more, they come less often.

/// The program's signals are for its own threads.
void enter_thread(const char* name) {
  pthread_setname_np(pthread_self(), name);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

/// On a busy core, a thread that wakes may wait milliseconds for its turn. A real-time one does not, but takes a
/// privilege. Since Linux 6.12 anybody may ask for short turns, which come sooner.
void ask_for_prompt_turns() {
  const sched_param lowest = {.sched_priority = 1};
  if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest) == 0) return;
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_nanoseconds, deadline, period;
  } attributes = {.size = sizeof attributes, .policy = SCHED_OTHER, .nice = nice(0), .slice_nanoseconds = 100'000};
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void count_finely(NetworkProbe& network, const std::stop_token& stop) {
  constexpr int kReadingsInRound = 200;
  enter_thread("convoy-links");
  ask_for_prompt_turns();
  double period = kFinePeriod;
  for (double next = steady_seconds(); !stop.stop_requested();) {
    const double before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < kReadingsInRound && !stop.stop_requested(); ++i) {
      const double now = steady_seconds();
      next = std::max(next + period, now + period / 2);
      std::this_thread::sleep_for(Seconds(next - now));
      network.count_bytes();
    }
    const double cost = (seconds_on(CLOCK_THREAD_CPUTIME_ID) - before) / kReadingsInRound;
    period = std::clamp(cost / kFineShare, kFinePeriod, kPeriod);
  }
}

struct SampledGpu {
  Nvml::Gpu facts;
  History<GpuSample> samples;
};

}  // namespace

class HostSampler::State {
 public:
  explicit State(SamplerOptions options)
      : options_(std::move(options)),
        threads_pace_(options_.is_fine ? kPeriod : 5 * kPeriod, options_.is_fine ? 0.004 : 0.0005),
        links_pace_(options_.is_fine ? kPeriod : 5 * kPeriod, options_.is_fine ? 0.004 : 0.0005),
        groups_pace_(kPeriod, options_.is_fine ? 0.001 : 0.0002),
        gpus_pace_(0, 0.002) {
    if (options_.process) process_.emplace(*options_.process, options_.with_descendants);
    if (options_.with_host) {
      host_.emplace(options_.root);
      network_.emplace(options_.root, options_.storage_ports, options_.is_fine ? 60'000 : 600, options_.thrift);
    }
    sample(true);
    has_totals_ = true;
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
    if (network_ && options_.is_fine)
      fine_thread_ = std::jthread([this](const std::stop_token& stop) { count_finely(*network_, stop); });
  }

  void stop() {
    if (!thread_.joinable()) return;
    thread_ = {};
    fine_thread_ = {};
    if (network_ && options_.is_fine) network_->count_bytes();
    sample(true);
  }

  Usage usage(double since) const {
    const std::scoped_lock lock(mutex_);
    Usage usage = usage_;
    usage.samples = process_samples_.items(since);
    usage.threads = thread_samples_.items(since);
    return usage;
  }

  HostUse host(double since) const {
    const std::scoped_lock lock(mutex_);
    HostUse use = use_;
    use.samples = host_samples_.items(since);
    if (network_) use.links = network_->links(since);
    for (const auto& [facts, samples] : gpus_) {
      use.gpus.push_back({facts.name, facts.bus_id, static_cast<double>(facts.memory_bytes), samples.items(since)});
    }
    return use;
  }

  Contacts contacts() const { return network_ ? network_->contacts() : Contacts(); }

 private:
  void run(const std::stop_token& stop) {
    enter_thread("convoy-sampler");
    if (options_.with_host) find_gpus();
    while (sleep_unless_stopped(stop, Seconds(sampled_at_ + kPeriod - steady_seconds()))) sample(false);
  }

  void find_gpus() {
    nvml_ = Nvml::open();
    for (Nvml::Gpu& gpu : nvml_ ? nvml_->gpus() : std::vector<Nvml::Gpu>()) {
      const std::scoped_lock lock(mutex_);
      gpus_.push_back({std::move(gpu), sample_history<GpuSample>(options_.thrift)});
    }
  }

  /// `is_edge` is true of the first call and the last.
  void sample(bool is_edge) {
    const double end = steady_seconds();
    const double begin = std::exchange(sampled_at_, end);
    if (process_) sample_process(begin, end, is_edge);
    if (host_) sample_host(begin, end, is_edge);
    gpus_pace_.run_if_due([&] { sample_gpus(std::exchange(gpus_at_, end), end); }, is_edge);
  }

  void sample_process(double begin, double end, bool is_edge) {
    ProcessSample sample = process_->sample(begin, end);
    groups_pace_.run_if_due([&] { group_.follow(std::to_string(process_->busiest())); }, false);
    group_.add_to(sample);
    keep(process_samples_, sample);
    threads_pace_.run_if_due(
        [&] { keep(thread_samples_, process_->sample_threads(std::exchange(threads_at_, end), end)); }, is_edge);

    const cpu_set_t allowed = processors_of({process_->busiest()});
    const std::scoped_lock lock(mutex_);
    if (CPU_COUNT(&allowed) > 0) usage_.cores = CPU_COUNT(&allowed);
    usage_.cpu_quota = group_.cpu_quota();
    usage_.memory_limit = group_.memory_limit();
  }

  void sample_host(double begin, double end, bool is_edge) {
    std::optional<std::set<pid_t>> job;
    if (process_) job.emplace(process_->processes()).insert(options_.companions.begin(), options_.companions.end());
    cpu_set_t allowed = processors_of(job.value_or(std::set<pid_t>()));
    if (CPU_COUNT(&allowed) == 0) std::memset(&allowed, 0xFF, sizeof allowed);
    keep(host_samples_, host_->sample(begin, end, allowed));
    if (!options_.is_fine && has_totals_) network_->count_bytes();
    links_pace_.run_if_due([&] { network_->inspect(job); }, is_edge);

    const std::scoped_lock lock(mutex_);
    use_.cores = host_->cores();
    use_.allowed_cores = std::min(use_.cores, CPU_COUNT(&allowed));
    use_.memory = host_->memory();
  }

  void sample_gpus(double begin, double end) {
    for (SampledGpu& gpu : gpus_) {
      GpuSample sample = {.begin = begin, .end = end};
      if (const std::optional<Nvml::Use> use = nvml_->use(gpu.facts.bus_id)) {
        sample.busy = use->busy;
        sample.memory = static_cast<double>(use->memory_bytes);
        sample.slowed = use->is_power_limited || use->is_too_hot ? 1 : 0;
      }
      keep(gpu.samples, sample);
    }
  }

  template <typename Sample>
  void keep(History<Sample>& history, const Sample& sample) {
    const std::scoped_lock lock(mutex_);
    if (has_totals_) history.add(sample);
  }

  const SamplerOptions options_;
  std::optional<ProcessProbe> process_;
  GroupProbe group_;
  std::optional<HostProbe> host_;
  std::optional<NetworkProbe> network_;
  std::unique_ptr<Nvml> nvml_;
  Pace threads_pace_, links_pace_, groups_pace_, gpus_pace_;
  bool has_totals_ = false;
  double sampled_at_ = 0;
  double threads_at_ = 0;
  double gpus_at_ = 0;

  mutable std::mutex mutex_;
  Usage usage_;  ///< This and the next without their samples.
  HostUse use_;
  History<ProcessSample> process_samples_ = sample_history<ProcessSample>(options_.thrift);
  History<ThreadSample> thread_samples_ = sample_history<ThreadSample>(options_.thrift);
  History<HostSample> host_samples_ = sample_history<HostSample>(options_.thrift);
  std::vector<SampledGpu> gpus_;

  std::jthread thread_;  ///< Last, so that they stop first.
  std::jthread fine_thread_;
};

HostSampler::HostSampler(SamplerOptions options) : state_(std::make_unique<State>(std::move(options))) {}
HostSampler::~HostSampler() = default;

void HostSampler::stop() { state_->stop(); }
Usage HostSampler::usage(double since) const { return state_->usage(since); }
HostUse HostSampler::host(double since) const { return state_->host(since); }
Contacts HostSampler::contacts() const { return state_->contacts(); }

}  // namespace convoy
