#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/collective.h"
#include "core/error.h"

namespace convoy {

/// The most memory that some ranks can have together.
struct MemoryLimit {
  int64_t bytes = 0;
  int ranks = 1;       ///< That share it.
  std::string holder;  ///< "this host" or "the control group".

  /// Throws an InputError with the figures, if each rank cannot have this much.
  void require(int64_t bytes_per_rank) const;
};

/// What a rank has of its host.
struct Resources {
  int threads = 1;
  MemoryLimit memory;
  std::vector<std::string> hosts;  ///< Of every rank.
};

/// Divides each host among its ranks. Ranks that their launcher left on the same processors are pinned by NUMA node;
/// one that it bound stays where it is. They fill the nodes in the order of their `near_node`, which is that of
/// their GPU. `threads` overrides the budget. Collective, and to be called before any threads are started.
Resources claim_resources(Collective& ranks, std::optional<int> threads, const Notify& notify, int near_node = 0);

/// All that is installed, whatever a control group allows.
int64_t host_memory_bytes();

/// The most memory that this process has had resident, in bytes.
int64_t peak_resident_bytes();
/// The greatest of that among the ranks. Collective.
int64_t most_resident_bytes(Collective& ranks);

}  // namespace convoy
