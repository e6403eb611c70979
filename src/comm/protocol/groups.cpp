#include "comm/protocol/groups.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <string_view>
#include <utility>

#include "core/range.h"

namespace convoy {
namespace {

using Ranks = std::vector<int>;

/// In the order of each host's first rank.
std::vector<Ranks> by_host(const Ranks& ranks, std::span<const std::string> hosts) {
  std::map<std::string_view, size_t> places;
  std::vector<Ranks> parts;
  for (const int rank : ranks) {
    const auto [place, is_new] = places.emplace(hosts[rank], parts.size());
    if (is_new) parts.emplace_back();
    parts[place->second].push_back(rank);
  }
  return parts;
}

/// Cuts each part that is too large into the fewest pieces of about one size.
std::vector<Ranks> small_enough(const std::vector<Ranks>& parts) {
  std::vector<Ranks> pieces;
  for (const Ranks& part : parts) {
    const int64_t count = (std::ssize(part) + kMaxGroupSize - 1) / kMaxGroupSize;
    for (int64_t i = 0; i < count; ++i) {
      const Range piece = share_of(std::ssize(part), i, count);
      pieces.emplace_back(part.begin() + piece.begin, part.begin() + piece.end);
    }
  }
  return pieces;
}

}  // namespace

std::vector<Group> groups_of(int rank, std::span<const std::string> hosts) {
  Ranks holders(hosts.size());  // Of the stretch that this rank has reached.
  std::iota(holders.begin(), holders.end(), 0);

  std::vector<Group> groups;
  while (holders.size() > 1) {
    const std::vector<Ranks> neighbours = by_host(holders, hosts);
    const bool crosses_hosts = neighbours.size() == holders.size();
    const std::vector<Ranks> level = small_enough(crosses_hosts ? std::vector<Ranks>{holders} : neighbours);

    const Ranks& members =
        *std::ranges::find_if(level, [&](const Ranks& one) { return std::ranges::count(one, rank); });
    const Group group{.members = members,
                      .owners = static_cast<int>(std::ranges::min_element(level, {}, &Ranks::size)->size()),
                      .own = static_cast<int>(std::ranges::find(members, rank) - members.begin()),
                      .crosses_hosts = crosses_hosts};
    if (members.size() > 1) groups.push_back(group);
    if (!group.is_owner()) break;

    holders.resize(level.size());
    std::ranges::transform(level, holders.begin(), [&](const Ranks& one) { return one[group.own]; });
  }
  return groups;
}

}  // namespace convoy
