#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace convoy {

enum class Transport : uint8_t { automatic, tcp, rdma };
constexpr auto names_of(Transport /*tag*/) { return std::to_array<std::string_view>({"auto", "tcp", "rdma"}); }

constexpr int kMaxRanks = 4096;
constexpr int kMaxRanksOnHost = 256;  ///< Each takes two of its agent's descriptors, of which there may be only 1,024.
constexpr double kDefaultTimeout = 60;
constexpr int kDefaultRestarts = 3;

/// Where ranks run, and how they talk: the flags of these names.
struct LaunchOptions {
  std::optional<int> workers;
  std::string hosts;
  std::string network;
  std::optional<Transport> transport;
  std::optional<double> timeout;
  std::optional<int> max_restarts;
};

}  // namespace convoy
