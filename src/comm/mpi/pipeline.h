#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "comm/mpi/bucket_sum.h"

namespace convoy::mpi {

/// The buckets on their way. Several travel at once, so that the link has work while one waits for an answer.
///
/// A bucket starts only when every rank has pushed it. The ranks learn that from roll calls, in which each says how
/// many it has pushed, or that it is leaving. So whatever starts will finish, and a rank that fails alone strands
/// nobody.
class Pipeline {
 public:
  /// The roll calls need a communicator to themselves, since ranks make them at different points among other calls.
  Pipeline(MPI_Comm roll_calls, std::span<const Group> groups, bool is_one_host);

  void push(std::span<float> values, Compression compression);
  /// Answers the next roll call with that, and drops the buckets that have not been agreed on by then.
  void leave() { is_leaving_ = true; }

  /// Does what can be done without waiting, and returns whether anything has moved on.
  bool advance();

  /// Buckets are numbered from zero.
  bool has_finished(int64_t bucket) const;
  /// Of the oldest bucket for which it has not been taken, once that has finished.
  Passage take_passage();
  bool will_never_start(int64_t bucket) const { return someone_left_ && bucket >= agreed_; }
  /// Whether advance() has nothing to do.
  bool is_at_rest() const { return !is_travelling() && started_ == agreed_ && !owes_roll_call(); }
  double busy_seconds() const;
  /// The mean so far, for a byte of a bucket.
  double seconds_per_byte() const { return busy_seconds() / bytes_; }

 private:
  static constexpr int64_t kLeaving = -1;

  struct Bucket {
    std::span<float> values;
    Compression compression;
  };
  struct Lane {
    BucketSum sum;
    int64_t bucket = -1;
  };

  int64_t pushed() const { return started_ + std::ssize(waiting_); }
  bool owes_roll_call() const { return !someone_left_ && (is_leaving_ || pushed() > agreed_); }
  bool is_travelling() const;
  bool call_roll();
  Passage& passage_of(int64_t bucket) { return passages_[passages_.size() - (agreed_ - bucket)]; }

  MPI_Comm roll_calls_;
  Requests roll_call_;
  int64_t answer_ = 0;  ///< This rank's, and then the least of all.
  bool is_leaving_ = false;
  bool someone_left_ = false;

  std::deque<Bucket> waiting_;
  int64_t started_ = 0;
  int64_t agreed_ = 0;
  std::vector<Lane> lanes_;
  std::deque<Passage> passages_;  ///< Of the last buckets that were agreed on.

  double bytes_ = 1;  ///< Of the buckets that have started.
  double busy_ = 0;   ///< Seconds, before `busy_since_`.
  double busy_since_ = 0;
};

}  // namespace convoy::mpi
