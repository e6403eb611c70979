#include "launch/network.h"

#include <arpa/inet.h>
#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <fstream>
#include <memory>
#include <span>
#include <tuple>

#include "core/error.h"
#include "core/words.h"
#include "record/host/kernel_file.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

/// How the names of interfaces begin that lead only to a host's own containers and virtual machines.
constexpr auto kPrivateNames = std::to_array<std::string_view>(
    {"docker", "br-", "virbr", "cni", "podman", "lxcbr", "lxdbr", "vmnet", "vboxnet", "kube-", "nodelocaldns"});
constexpr auto kPrivateSubnets = std::to_array<std::string_view>({"127.0.0.0/8", "::1", "169.254.0.0/16"});

std::span<const uint8_t> bytes_of(const sockaddr* address, int family) {
  if (family == AF_INET6) return reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr;
  return {reinterpret_cast<const uint8_t*>(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr), sizeof(in_addr)};
}

/// Empty unless the text is an address.
std::vector<uint8_t> bytes_of(const std::string& address) {
  const bool is_ipv6 = address.find(':') != std::string::npos;
  std::vector<uint8_t> bytes(is_ipv6 ? sizeof(in6_addr) : sizeof(in_addr));
  if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, address.c_str(), bytes.data()) != 1) bytes.clear();
  return bytes;
}

bool has_default_route(const std::string& name) {
  std::ifstream routes("/proc/net/route");
  for (std::string line; std::getline(routes, line);) {
    if (line.starts_with(name + "\t00000000\t")) return true;
  }
  return false;
}

std::vector<Interface> own_interfaces(const fs::path& root) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};  // A sandbox may forbid it, and one host needs none.
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(first, freeifaddrs);

  std::vector<Interface> interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || (entry->ifa_flags & IFF_RUNNING) == 0) continue;
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(family, bytes_of(entry->ifa_addr, family).data(), text.data(), text.size());
    Interface interface = {.name = entry->ifa_name, .address = text.data()};
    const auto is_same = [&](const Interface& other) {
      return other.name == interface.name && other.is_ipv6() == interface.is_ipv6();
    };
    if (*lies_in(interface.address, "fe80::/10") || std::ranges::any_of(interfaces, is_same)) continue;

    for (const uint8_t byte : bytes_of(entry->ifa_netmask, family)) interface.prefix += std::popcount(byte);
    std::ifstream(root / "sys/class/net" / interface.name / "speed") >> interface.megabits;
    interface.megabits = std::max(0, interface.megabits);
    interface.has_default_route = has_default_route(interface.name);
    interfaces.push_back(interface);
  }
  return interfaces;
}

std::vector<std::string> own_rdma_ports(const fs::path& root) {
  std::vector<std::string> ports;
  std::error_code absent;
  if (!fs::exists(root / "dev/infiniband", absent)) return ports;  // A container may see devices that it cannot open.
  for (const fs::path& device : fs::directory_iterator(root / "sys/class/infiniband", absent)) {
    for (const fs::path& port : fs::directory_iterator(device / "ports", absent)) {
      if (read_kernel_file(port / "state") != "4: ACTIVE") continue;
      ports.push_back(fmt::format("{}:{}", device.filename().string(), port.filename().string()));
    }
  }
  std::ranges::sort(ports);
  return ports;
}

bool leads_out(const Interface& interface) {
  return std::ranges::none_of(kPrivateNames, [&](std::string_view name) { return interface.name.starts_with(name); }) &&
         std::ranges::none_of(kPrivateSubnets, [&](std::string_view net) { return *lies_in(interface.address, net); });
}

/// The best first. The last criterion makes hosts that choose alone choose alike.
std::vector<Interface> candidates_of(const HostPorts& host, std::string_view network) {
  std::vector<Interface> candidates;
  std::vector<std::string> all;
  for (const Interface& one : host.ports.interfaces) {
    all.push_back(fmt::format("{}/{}", one.text(), one.prefix));
    if (network.empty() ? leads_out(one) : one.name == network || lies_in(one.address, network) == true) {
      candidates.push_back(one);
    }
  }
  if (candidates.empty()) {
    throw InputError("{} has no interface {}; it has {}. {}", host.host,
                     network.empty() ? "that leads to other hosts" : fmt::format("for --network {}", network),
                     all.empty() ? "none that is up" : fmt::format("{}", fmt::join(all, ", ")),
                     network.empty() ? "Name one with --network" : "A subnet serves where names differ by host");
  }
  std::ranges::sort(candidates, {}, [](const Interface& one) {
    return std::tuple(one.is_ipv6(), -one.megabits, !one.has_default_route, bytes_of(one.address));
  });
  return candidates;
}

}  // namespace

Ports own_ports(const fs::path& root) { return {own_interfaces(root), own_rdma_ports(root)}; }

std::optional<bool> lies_in(const std::string& address, std::string_view subnet) {
  const size_t slash = subnet.find('/');
  const std::vector<uint8_t> bytes = bytes_of(address);
  const std::vector<uint8_t> base = bytes_of(std::string(subnet.substr(0, slash)));
  const size_t prefix = slash == std::string_view::npos
                            ? 8 * base.size()
                            : as_number<size_t>(subnet.substr(slash + 1)).value_or(SIZE_MAX);
  if (bytes.empty() || base.empty() || prefix > 8 * base.size()) return std::nullopt;
  if (bytes.size() != base.size()) return false;
  for (size_t bit = 0; bit < prefix; ++bit) {
    if (((bytes[bit / 8] ^ base[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

std::vector<Interface> choose_interfaces(const std::vector<HostPorts>& hosts, std::string_view network) {
  if (network.find('/') != std::string_view::npos && !lies_in("::", network).has_value()) {
    throw InputError("--network takes an interface's name or a subnet such as 10.0.0.0/24, not \"{}\"", network);
  }
  std::vector<std::vector<Interface>> candidates;
  std::vector<Interface> each_ones_best;
  for (const HostPorts& host : hosts) {
    candidates.push_back(candidates_of(host, network));
    each_ones_best.push_back(candidates.back().front());
  }

  // An address that two hosts both have is on two networks that only look alike.
  for (const Interface& first : candidates.front()) {
    const std::string subnet = fmt::format("{}/{}", first.address, first.prefix);
    std::vector<Interface> chosen = {first};
    for (const std::vector<Interface>& others : std::span(candidates).subspan(1)) {
      const auto neighbour = std::ranges::find_if(
          others, [&](const Interface& one) { return one.address != first.address && *lies_in(one.address, subnet); });
      if (neighbour != others.end()) chosen.push_back(*neighbour);
    }
    if (chosen.size() == hosts.size()) return chosen;
  }
  return each_ones_best;
}

}  // namespace convoy
