#include "backend/cpu/team.h"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

// Declared here because GCC's and LLVM's omp.h differ, and the program is compiled by one and run by the other.
extern "C" {
int omp_get_thread_num();
void omp_set_num_threads(int threads);
void kmp_set_blocktime(int milliseconds);
}

namespace convoy::cpu {
namespace {

/// Denormal numbers are zero within the scope. Decayed momentum produces them, and some CPUs take 100 cycles for each.
class FlushDenormals {
#ifdef __SSE__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | kFlushInputs | kFlushResults); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushInputs = 1U << 6;
  static constexpr unsigned kFlushResults = 1U << 15;
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace

void Team::enlist() const {
  omp_set_num_threads(size());
  kmp_set_blocktime(2);  // Long enough to span the gap between steps; while ranks or data are awaited, threads sleep.
}

void Team::run(const Step& step, const Task& prototype, int64_t scratch_floats) {
  const Division& division = step.division;
  const int workers = division.workers();
  const auto work = [&](int thread) {
    [[maybe_unused]] const FlushDenormals flush;
    Task task = prototype;
    task.scratch += thread * scratch_floats;
    for (int i = 0; i < workers; ++i) {
      const int owner = (thread + i) % workers;
      std::atomic<int64_t>& next = cursors_[owner].next;
      const int64_t end = (owner + 1) * division.tasks_per_worker();
      while (next.load(std::memory_order_relaxed) < end &&
             (task.index = next.fetch_add(1, std::memory_order_relaxed)) < end) {
        task.items = division.items_of_task(task.index);
        step.body(task);
      }
    }
  };

  for (int owner = 0; owner < workers; ++owner) cursors_[owner].next = owner * division.tasks_per_worker();
  if (workers == 1) return work(0);
  // Always the whole team: resizing it would cost more than its idle members do.
#pragma omp parallel
  if (const int thread = omp_get_thread_num(); thread < workers) work(thread);
}

}  // namespace convoy::cpu
