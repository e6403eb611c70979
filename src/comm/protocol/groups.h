#pragma once

#include <span>
#include <string>
#include <vector>

namespace convoy {

/// The most ranks that exchange parts of a bucket directly. It bounds the sockets of a rank, and how small a message
/// gets.
inline constexpr int kMaxGroupSize = 16;

/// One level of a sum. The members hold values for the same stretch of a bucket. Each owner adds up one share of that
/// stretch, takes the share to its next group, and in the end hands the total to the other members.
struct Group {
  std::vector<int> members;
  int owners = 0;  ///< The first so many members: as many as the smallest group of this level has.
  int own = 0;     ///< This rank's place among the members.
  bool crosses_hosts = false;

  bool is_owner() const { return own < owners; }
};

/// The groups of `rank`, first those within its host. `hosts` has that of every rank.
std::vector<Group> groups_of(int rank, std::span<const std::string> hosts);

}  // namespace convoy
