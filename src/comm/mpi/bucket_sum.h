#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "comm/mpi/requests.h"
#include "comm/protocol/groups.h"
#include "core/collective.h"

namespace convoy::mpi {

/// Sums one bucket at a time: a reduce-scatter in each of this rank's groups, and then an all-gather in each, in
/// reverse. Shares go straight to their owner. That takes as few bytes as a ring, but two turns whatever the group's
/// size, and no partial sum travels within a group, so compression rounds no more often as ranks are added to it.
class BucketSum {
 public:
  /// `is_one_host` is true of the whole job. Otherwise only what crosses the network is compressed.
  BucketSum(std::span<const Group> groups, bool is_one_host) : groups_(groups), is_one_host_(is_one_host) {}

  void start(std::span<float> values, Compression compression, int tag);
  bool is_busy() const { return phase_ != Phase::idle; }
  /// Goes on to the next turn if this one's messages have arrived, and returns whether it did. Never waits.
  bool advance();

 private:
  enum class Phase : uint8_t { idle, scattering, gathering };

  const Group& group() const { return groups_[stretches_.size() - 1]; }
  Compression compression() const { return is_one_host_ || group().crosses_hosts ? compression_ : Compression::none; }
  std::span<float> share(int owner) const;
  /// The room in a box for one member's message, which holds that owner's share.
  std::span<uint16_t> slot(std::vector<uint16_t>& box, int member, int owner) const;
  /// Calls body(member, rank) for the first `count` members but this rank, which each start with a different one.
  template <typename Body>
  void for_others(int count, const Body& body) const;

  void scatter(std::span<float> stretch);
  void add_shares();
  void gather();
  void take_totals();

  std::span<const Group> groups_;
  bool is_one_host_;
  Compression compression_ = Compression::none;
  int tag_ = 0;
  Phase phase_ = Phase::idle;
  std::vector<std::span<float>> stretches_;  ///< What is summed in each group, as far as the present one.
  std::vector<uint16_t> inbox_;
  std::vector<uint16_t> outbox_;
  Requests requests_;
};

}  // namespace convoy::mpi
