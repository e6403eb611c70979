#include "run/checkpointer.h"

#include <algorithm>
#include <utility>

#include "core/bytes.h"
#include "core/finite.h"
#include "run/settings.h"

namespace convoy {
namespace {

constexpr double kOverdueSeconds = 600;
constexpr double kSlowBytesPerSecond = 50e6;  // A busy network file system.

/// The same tensors, but that fetching one that is not finite throws a DivergedError.
TensorStream if_finite(const TensorStream& state, int64_t iteration, const std::string& remedy) {
  const auto fetch = [&state, iteration, &remedy](const std::string& name) {
    Tensor tensor = state.fetch(name);
    if (all_finite(tensor.values)) return tensor;
    throw DivergedError("\"{}\" is not finite after iteration {}, so training stopped without saving it. {}", name,
                        iteration, remedy);
  };
  return {state.shapes, fetch};
}

}  // namespace

bool has_room_for_copy(int64_t state_bytes, int64_t used_bytes, const Context& context) {
  const MemoryLimit& memory = context.resources.memory;
  if (used_bytes + state_bytes / memory.ranks <= memory.bytes / memory.ranks / 10 * 9) return true;
  context.notify(fmt::format("training waits for each checkpoint, as {} has no room for a copy of {}", memory.holder,
                             format_bytes(state_bytes)));
  return false;
}

Checkpointer::Checkpointer(Subject subject, std::optional<double> interval, const RunDirectory& directory,
                           const Context& context, Trace& trace)
    : subject_(std::move(subject)),
      directory_(directory),
      context_(context),
      trace_(trace),
      interval_(interval.value_or(kDefaultCheckpointSeconds)),
      guessed_seconds_(static_cast<double>(subject_.state_bytes) / kSlowBytesPerSecond),
      saved_(subject_.first_iteration) {}

void Checkpointer::save(int64_t iteration, Metadata metadata) {
  if (std::exchange(saved_, iteration) == iteration) return;
  trace_.time(Activity::checkpoint, [&] {
    Content content = {iteration, subject_.gather_state(), std::move(metadata)};
    if (context_.ranks.rank() == 0) {
      wait();
      saved_at_ = Clock::now();
      if (subject_.copies_state) {
        for (const auto& [name, shape] : content.state.shapes) copy_[name] = content.state.fetch(name);
        content.state = TensorStream::of(copy_);
      }
      writing_ = std::async(std::launch::async, &Checkpointer::write, this, std::move(content), saved_at_);
      if (!subject_.copies_state) wait();
    }
    context_.ranks.gather_all({});  // Else the others' next step would seem to wait for a slow rank 0.
  });
}

/// The checkpoint comes last, so a run that resumes from it never lacks the rest.
double Checkpointer::write(const Content& content, Clock::time_point began) const {
  const TensorStream state = if_finite(content.state, content.iteration, subject_.remedy);
  directory_.expect_held();
  if (subject_.also_write) subject_.also_write(content.iteration, state);
  directory_.commit(content.iteration, state, content.metadata);
  return std::chrono::duration<double>(Clock::now() - began).count();
}

void Checkpointer::wait() {
  if (writing_.valid()) longest_seconds_ = std::max(longest_seconds_, writing_.get());
}

bool Checkpointer::is_due() {
  if (writing_.valid() && writing_.wait_for(Clock::duration::zero()) != std::future_status::ready) {
    const std::chrono::duration<double> taken = Clock::now() - saved_at_;
    if (taken.count() > kOverdueSeconds && std::exchange(overdue_, saved_) != saved_) {
      context_.notify(
          fmt::format("the checkpoint of iteration {} is still not written after {:.0f} s, and no later one will be "
                      "until it is. Check the storage of {}",
                      saved_, taken.count(), directory_.path().string()));
    }
    return false;
  }
  wait();
  return context_.ranks.rank() == 0 && interval_.count() > 0 && Clock::now() - saved_at_ >= interval_;
}

double Checkpointer::seconds() const { return longest_seconds_ > 0 ? longest_seconds_ : guessed_seconds_; }

}  // namespace convoy
