#include "train/checkpointer.h"

#include <algorithm>
#include <utility>

#include "train/state.h"

namespace convoy {
namespace {

constexpr double kDefaultIntervalSeconds = 600;
constexpr double kSlowBytesPerSecond = 50e6;  // A busy network file system.

}  // namespace

Checkpointer::Checkpointer(Setup& setup)
    : setup_(setup),
      interval_(setup.request.checkpoint_seconds.value_or(kDefaultIntervalSeconds)),
      guessed_seconds_(static_cast<double>(state_bytes(setup.engine)) / kSlowBytesPerSecond),
      saved_(setup.first_iteration()) {}

void Checkpointer::save(int64_t iteration, Metadata metadata) {
  if (std::exchange(saved_, iteration) == iteration) return;
  Engine& engine = setup_.engine;
  engine.trace().time(Activity::checkpoint, [&] {
    Content content = {iteration, gather_state(engine), std::move(metadata), setup_.gather_traces()};
    if (engine.ranks().rank() == 0) {
      wait();
      saved_at_ = Clock::now();
      if (setup_.copies_state) {
        for (const auto& [name, shape] : content.state.shapes) copy_[name] = content.state.fetch(name);
        content.state = TensorStream::of(copy_);
      }
      writing_ = std::async(std::launch::async, &Checkpointer::write, this, std::move(content), saved_at_);
      if (!setup_.copies_state) wait();
    }
    engine.ranks().gather_all({});  // Else the others' next step would seem to wait for a slow rank 0.
  });
}

/// The checkpoint comes last, so a run that resumes from it never lacks the rest.
double Checkpointer::write(const Content& content, Clock::time_point began) const {
  const TensorStream state = if_finite(content.state, content.iteration);
  setup_.directory.expect_held();
  setup_.snapshots.save_if_due(content.iteration, state);
  setup_.directory.write_traces(setup_.first_iteration(), content.traces);
  setup_.directory.commit(content.iteration, state, content.metadata);
  return std::chrono::duration<double>(Clock::now() - began).count();
}

void Checkpointer::wait() {
  if (writing_.valid()) longest_seconds_ = std::max(longest_seconds_, writing_.get());
}

bool Checkpointer::is_due() {
  if (writing_.valid() && writing_.wait_for(Clock::duration::zero()) != std::future_status::ready) {
    const std::chrono::duration<double> taken = Clock::now() - saved_at_;
    if (taken.count() > kDefaultIntervalSeconds && std::exchange(overdue_, saved_) != saved_) {
      setup_.engine.context().notify(
          fmt::format("the checkpoint of iteration {} is still not written after {:.0f} s, and no later one will be "
                      "until it is. Check the storage of {}",
                      saved_, taken.count(), setup_.directory.path().string()));
    }
    return false;
  }
  wait();
  return setup_.engine.ranks().rank() == 0 && interval_.count() > 0 && Clock::now() - saved_at_ >= interval_;
}

double Checkpointer::seconds() const { return longest_seconds_ > 0 ? longest_seconds_ : guessed_seconds_; }

}  // namespace convoy
