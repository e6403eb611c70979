#include "advise/plan/collectives.h"

#include <algorithm>
#include <cmath>

#include "comm/protocol/groups.h"

namespace convoy::plan {
namespace {

/// Of a network link's rate. The rest is headers, as `bench --allreduce` measures it on Ethernet.
constexpr double kPayload = 0.945;
/// The seconds of a hop within a node.
constexpr double kLocalLatency = 1e-6;
/// Of the time that sharing a PCIe link adds to the network's bytes, the devices lose this much. It is fitted to the
/// four margins between the C4140's configurations.
constexpr double kPcieLoss = 0.5;

double seconds_for(double bytes, double rate) { return rate > 0 ? bytes / rate : 0; }

/// The share of some bytes that a member of so many sends to the others.
double to_others(double members) { return 1 - 1 / members; }

/// Bytes that each node sends to others, of which some leave its leaf.
Task over_network(double bytes, double leaving_leaf, const Cluster& cluster) {
  const double rate = kPayload * cluster.link_rate();
  const bool has_spine = cluster.nodes_per_leaf < kMaxNodes;
  Task task;
  task.needs[kNetworkLink] = seconds_for(bytes, rate * (has_spine ? 1 : 1 - cluster.other_traffic));
  if (has_spine)
    task.needs[kSpine] = seconds_for(leaving_leaf, rate * (1 - cluster.other_traffic) / cluster.oversubscription);
  return task;
}

/// Bytes that each device sends within its node, and that each node sends to others. Both take time from computing.
Task exchange(double local, double remote, double leaving_leaf, const Stack& stack, const Cluster& cluster) {
  const double leaving = cluster.is_scattered ? remote : cluster.nodes > cluster.nodes_per_leaf ? leaving_leaf : 0;
  Task task = over_network(remote, leaving, cluster);
  task.needs[kLocalLink] = seconds_for(local, cluster.local_rate);
  task.needs[kPcie] =
      seconds_for(remote * std::min(1.0, cluster.devices_per_pcie / cluster.devices), cluster.pcie_rate);
  const double cost = cost_of_sending(local, remote, stack, cluster);
  // A GPU can lose no more than the time for which it exchanges, whereas TCP can be slower than the link.
  task.needs[kDevice] = stack.sends_by_cpu ? cost : std::min(cost, std::ranges::max(task.needs));
  task.needs[kDevice] += kPcieLoss * task.needs[kPcie] * to_others(std::min(cluster.devices, cluster.devices_per_pcie));
  return task;
}

Task wait(double local_hops, double network_hops, const Cluster& cluster) {
  return {.least_seconds = local_hops * kLocalLatency + network_hops * cluster.latency};
}

/// Convoy's: shares go straight to their owners and back, within a node and then in levels of 16 nodes.
std::vector<Task> in_levels(double bytes, const Stack& stack, const Cluster& cluster) {
  const double levels = std::ceil(std::log(cluster.nodes) / std::log(kMaxGroupSize) - 1e-9);
  const double group = std::min<double>(cluster.nodes, kMaxGroupSize);
  const double leaving = cluster.nodes_per_leaf < group
                             ? 1 - cluster.nodes_per_leaf / group + 1 / group - 1 / cluster.nodes
                             : std::max(0.0, 1 / group - 1 / cluster.nodes);
  const Task within = exchange(bytes * to_others(cluster.devices), 0, 0, stack, cluster);
  // One more turn in each level is the roll call that starts a bucket.
  return {wait(2, 3 * levels, cluster), within,
          exchange(0, 2 * bytes * to_others(cluster.nodes), 2 * bytes * leaving, stack, cluster), within};
}

/// Through all ranks. It enters and leaves each node, and each leaf, once.
std::vector<Task> in_a_ring(double bytes, const Stack& stack, const Cluster& cluster) {
  const double sent = 2 * bytes * to_others(cluster.ranks());
  const double remote = cluster.nodes > 1 ? sent : 0;
  return {wait(2 * (cluster.ranks() - cluster.nodes), 2 * (cluster.nodes - 1), cluster),
          exchange(cluster.devices > 1 ? sent : 0, remote, remote / cluster.nodes_per_leaf, stack, cluster)};
}

/// NCCL's two binary trees of nodes, with a chain in each node.
std::vector<Task> in_trees(double bytes, const Stack& stack, const Cluster& cluster) {
  const double remote = cluster.nodes > 1 ? 2 * bytes : 0;
  return {wait(2 * (cluster.devices - 1), 2 * std::ceil(std::log2(cluster.nodes)), cluster),
          exchange(cluster.devices > 1 ? 2 * bytes : 0, remote, remote * std::min(1.0, 2 / cluster.nodes_per_leaf),
                   stack, cluster)};
}

double seconds_alone(const std::vector<Task>& stages) {
  double seconds = 0;
  for (const Task& task : stages) seconds += std::max(task.least_seconds, std::ranges::max(task.needs));
  return seconds;
}

}  // namespace

double cost_of_sending(double local, double remote, const Stack& stack, const Cluster& cluster) {
  double network = remote * stack.network_cost;
  if (stack.sends_by_cpu) network = cluster.has_rdma ? 0 : network / cluster.devices;
  return local * stack.local_cost + network;
}

std::vector<Task> sum_stages(double bytes, const Stack& stack, const Cluster& cluster) {
  if (stack.compression != Compression::none) bytes /= 2;
  switch (stack.algorithm) {
    case Algorithm::levels:
      return in_levels(bytes, stack, cluster);
    case Algorithm::ring:
      return in_a_ring(bytes, stack, cluster);
    case Algorithm::tree:
      return in_trees(bytes, stack, cluster);
    case Algorithm::fastest:
      break;
  }
  return std::ranges::min({in_a_ring(bytes, stack, cluster), in_trees(bytes, stack, cluster)}, {}, seconds_alone);
}

std::vector<Task> gather_stages(double bytes, const Stack& stack, const Cluster& cluster) {
  const double remote = bytes * cluster.devices * (cluster.ranks() - cluster.devices);
  return {wait(2, 2 * std::ceil(std::log2(cluster.nodes)), cluster),
          exchange(bytes * (cluster.devices - 1), remote, remote, stack, cluster)};
}

Task reading(double bytes, const Cluster& cluster) {
  const bool shares_network = cluster.storage_link_rate == 0 && cluster.storage_rate > 0;
  Task task = shares_network ? over_network(bytes, bytes, cluster) : Task();
  task.needs[kStorageLink] = seconds_for(bytes, kPayload * cluster.storage_link_rate);
  task.needs[kStorage] = seconds_for(bytes * cluster.nodes, cluster.storage_rate);
  return task;
}

}  // namespace convoy::plan
