#pragma once

#include <memory>
#include <string>
#include <vector>

struct hwloc_topology;

namespace convoy {

/// Where a rank runs, and keeps its memory. The numbers are the operating system's.
struct Placement {
  std::vector<int> cpus;
  std::vector<int> numa_nodes;

  bool operator==(const Placement&) const = default;
};

/// The cores and NUMA nodes of a host.
class Topology {
 public:
  /// This host's or, for tests, the one that hwloc's synthetic `description` gives.
  explicit Topology(const std::string& description = {});

  /// The place of one of `count` ranks that may all use `cpus`. Each is dealt an equal run of the cores, and gets the
  /// whole NUMA nodes of that run: pinned to single cores, the ranks of two jobs would sit on the same ones.
  Placement place(const std::vector<int>& cpus, int index, int count) const;

  /// Moves this process. Memory only prefers its nodes, and spills to others. Returns false if the system forbids it.
  bool bind(const Placement& placement) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
};

}  // namespace convoy
