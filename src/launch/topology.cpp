#include "launch/topology.h"

#include <hwloc.h>

#include <algorithm>

#include "core/error.h"

namespace convoy {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap bitmap_of(const std::vector<int>& members) {
  Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  for (const int member : members) hwloc_bitmap_set(bitmap.get(), member);
  return bitmap;
}

std::vector<int> members_of(const Bitmap& bitmap) {
  std::vector<int> members;
  for (int i = hwloc_bitmap_first(bitmap.get()); i >= 0; i = hwloc_bitmap_next(bitmap.get(), i)) members.push_back(i);
  return members;
}

hwloc_topology_t new_topology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw std::bad_alloc();
  return topology;
}

}  // namespace

Topology::Topology(const std::string& description) : topology_(new_topology(), hwloc_topology_destroy) {
  const bool described = description.empty() || hwloc_topology_set_synthetic(topology_.get(), description.c_str()) == 0;
  if (!described || hwloc_topology_load(topology_.get()) != 0) throw RunError("cannot read the host's topology");
}

Placement Topology::place(const std::vector<int>& cpus, int index, int count) const {
  hwloc_topology_t topology = topology_.get();
  const Bitmap allowed = bitmap_of(cpus);
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  std::vector<hwloc_obj_t> cores;
  for (hwloc_obj_t core = hwloc_get_obj_by_depth(topology, depth, 0); core != nullptr; core = core->next_cousin) {
    if (hwloc_bitmap_intersects(core->cpuset, allowed.get()) != 0) cores.push_back(core);
  }
  if (cores.empty()) return {.cpus = cpus};

  const int64_t total = std::ssize(cores);
  const int64_t first = index * total / count;
  const int64_t end = std::max(first + 1, (index + 1) * total / count);  // With more ranks than cores, they share.
  const Bitmap nodes = bitmap_of({});
  for (int64_t i = first; i < end; ++i) hwloc_bitmap_or(nodes.get(), nodes.get(), cores[i]->nodeset);

  const Bitmap near = bitmap_of({});
  hwloc_cpuset_from_nodeset(topology, near.get(), nodes.get());
  hwloc_bitmap_and(near.get(), near.get(), allowed.get());
  return {.cpus = members_of(near), .numa_nodes = members_of(nodes)};
}

bool Topology::bind(const Placement& placement) const {
  const Bitmap cpus = bitmap_of(placement.cpus);
  const Bitmap nodes = bitmap_of(placement.numa_nodes);
  return hwloc_set_cpubind(topology_.get(), cpus.get(), HWLOC_CPUBIND_PROCESS) == 0 &&
         hwloc_set_membind(topology_.get(), nodes.get(), HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_BYNODESET) == 0;
}

}  // namespace convoy
