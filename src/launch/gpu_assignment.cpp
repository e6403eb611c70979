#include "launch/gpu_assignment.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/error.h"

namespace convoy {
namespace {

std::vector<int> take_listed(std::span<const VisibleGpus> ranks, std::span<const int> listed) {
  if (listed.size() < ranks.size()) {
    throw InputError("-gpu {} has too few entries for {} ranks. Give one for each rank of a host; an index may repeat",
                     fmt::join(listed, ","), ranks.size());
  }
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (listed[rank] < std::ssize(ranks[rank])) continue;
    throw InputError(
        "-gpu names GPU {}, but the rank sees {} GPU(s). They count from 0, among those that CUDA_VISIBLE_DEVICES "
        "shows",
        listed[rank], ranks[rank].size());
  }
  return {listed.begin(), listed.begin() + std::ssize(ranks)};
}

[[noreturn]] void refuse_sharing(std::span<const VisibleGpus> ranks) {
  std::set<std::string> all;
  std::vector<size_t> shared;
  shared.reserve(ranks.size());
  for (const VisibleGpus& gpus : ranks) {
    all.insert(gpus.begin(), gpus.end());
    shared.push_back(shared.size() % std::max<size_t>(1, gpus.size()));
  }
  throw InputError(
      "{} ranks cannot each have a GPU, as they see {} in all. Use fewer ranks on a host, ask the scheduler for a GPU "
      "a task, or let them share with -gpu {}",
      ranks.size(), all.size(), fmt::join(shared, ","));
}

}  // namespace

std::vector<int> assign_gpus(std::span<const VisibleGpus> ranks, std::span<const int> listed) {
  if (!listed.empty()) return take_listed(ranks, listed);

  // Those with the least choice go first.
  std::vector<size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t rank) { return ranks[rank].size(); });

  std::vector<int> indices(ranks.size());
  std::set<std::string> taken;
  for (const size_t rank : order) {
    const auto gpu = std::ranges::find_if(ranks[rank], [&](const std::string& name) { return !taken.contains(name); });
    if (gpu == ranks[rank].end()) refuse_sharing(ranks);
    taken.insert(*gpu);
    indices[rank] = static_cast<int>(gpu - ranks[rank].begin());
  }
  return indices;
}

}  // namespace convoy
