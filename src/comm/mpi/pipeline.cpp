#include "comm/mpi/pipeline.h"

#include <algorithm>

#include "core/clock.h"

namespace convoy::mpi {
namespace {

constexpr int kLanes = 3;

}  // namespace

Pipeline::Pipeline(MPI_Comm roll_calls, std::span<const Group> groups, bool is_one_host)
    : roll_calls_(roll_calls), lanes_(kLanes, Lane{{groups, is_one_host}}) {}

void Pipeline::push(std::span<float> values, Compression compression) { waiting_.push_back({values, compression}); }

bool Pipeline::call_roll() {
  if (roll_call_.empty()) {
    if (!owes_roll_call()) return false;
    answer_ = is_leaving_ ? kLeaving : pushed();
    MPI_Iallreduce(MPI_IN_PLACE, &answer_, 1, MPI_INT64_T, MPI_MIN, roll_calls_, roll_call_.add());
  }
  if (!roll_call_.test()) return false;
  someone_left_ = answer_ == kLeaving;
  for (; agreed_ < answer_; ++agreed_) passages_.push_back({.agreed = steady_seconds()});
  return true;
}

bool Pipeline::advance() {
  const bool was_travelling = is_travelling();
  bool moved = call_roll();
  for (Lane& lane : lanes_) {
    if (lane.sum.advance()) {
      moved = true;
      passage_of(lane.bucket).finished = steady_seconds();
    }
    if (lane.sum.is_busy() || started_ == agreed_) continue;
    lane.bucket = started_++;
    passage_of(lane.bucket).started = steady_seconds();
    lane.sum.start(waiting_.front().values, waiting_.front().compression, tag_of_bucket(lane.bucket));
    bytes_ += static_cast<double>(waiting_.front().values.size_bytes());
    waiting_.pop_front();
  }
  if (was_travelling && !is_travelling()) busy_ += steady_seconds() - busy_since_;
  if (!was_travelling && is_travelling()) busy_since_ = steady_seconds();
  return moved;
}

bool Pipeline::has_finished(int64_t bucket) const {
  const auto carries_it = [&](const Lane& lane) { return lane.bucket == bucket && lane.sum.is_busy(); };
  return bucket < started_ && std::ranges::none_of(lanes_, carries_it);
}

Passage Pipeline::take_passage() {
  const Passage passage = passages_.front();
  passages_.pop_front();
  return passage;
}

bool Pipeline::is_travelling() const {
  return std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.sum.is_busy(); });
}

double Pipeline::busy_seconds() const { return is_travelling() ? busy_ + (steady_seconds() - busy_since_) : busy_; }

}  // namespace convoy::mpi
