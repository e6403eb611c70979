#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// A network interface that is up, with its first address of one family: the one that UCX would use.
struct Interface {
  std::string name;
  std::string address;
  int prefix = 0;    ///< The bits of the address that its subnet shares.
  int megabits = 0;  ///< A second; zero if it does not say.
  bool has_default_route = false;

  bool is_ipv6() const { return address.find(':') != std::string::npos; }
  /// As "eth0 10.0.0.1".
  std::string text() const { return name + ' ' + address; }
};

/// How a host can reach others.
struct Ports {
  std::vector<Interface> interfaces;
  std::vector<std::string> rdma;  ///< Active InfiniBand and RoCE ports, as "mlx5_0:1".
};

/// This host's. Tests give another `root` for /sys and /dev.
Ports own_ports(const std::filesystem::path& root = "/");

struct HostPorts {
  std::string host;
  Ports ports;
};

/// One interface of each host: the one that `network`, a name or a subnet, picks. Without that, those of the fastest
/// subnet that joins all hosts, or else each host's fastest; never loopback or a bridge for containers. Throws an
/// InputError that lists what a host has, if none will do.
std::vector<Interface> choose_interfaces(const std::vector<HostPorts>& hosts, std::string_view network);

/// Whether an address lies in a subnet such as 10.0.0.0/24. None if either is not what it should be.
std::optional<bool> lies_in(const std::string& address, std::string_view subnet);

}  // namespace convoy
