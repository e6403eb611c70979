#include "record/host/sockets.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <string_view>
#include <utility>

#include "core/environment.h"
#include "core/error.h"
#include "core/words.h"
#include "record/host/kernel_file.h"

namespace convoy {
namespace {

constexpr uint32_t kConnected = 1 << 1 | 1 << 4 | 1 << 8;  // The states ESTABLISHED, FIN_WAIT1 and CLOSE_WAIT.
constexpr size_t kMaxPeers = 4096;
constexpr double kBytesOfPeer = 1 << 20;  // Less is a name server, a scheduler or the like.

/// Java's sockets are IPv6 even for addresses of IPv4.
std::string text_of(int family, const void* address) {
  constexpr std::string_view kMapped = "::ffff:";
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  inet_ntop(family, address, buffer.data(), buffer.size());
  const std::string_view text = buffer.data();
  return std::string(text.starts_with(kMapped) ? text.substr(kMapped.size()) : text);
}

std::map<std::string, std::string> interfaces_by_address() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, freeifaddrs);
  std::map<std::string, std::string> interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    const std::string_view label = entry->ifa_name;
    const std::string name(label.substr(0, label.find(':')));  // An alias is "eth0:1".
    if (family == AF_INET)
      interfaces[text_of(family, &reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr)] = name;
    if (family == AF_INET6)
      interfaces[text_of(family, &reinterpret_cast<const sockaddr_in6*>(entry->ifa_addr)->sin6_addr)] = name;
  }
  return interfaces;
}

/// As "socket:[INODE]".
std::set<std::string> descriptors_of(const std::set<pid_t>& processes) {
  std::set<std::string> targets;
  for (const pid_t process : processes) {
    const std::filesystem::path folder = fmt::format("/proc/{}/fd", process);
    std::error_code closed;
    for (const std::string& number : names_in(folder)) targets.insert(read_symlink(folder / number, closed));
  }
  return targets;
}

std::string name_in_hosts_file(std::string_view hosts, const std::string& address) {
  while (!hosts.empty()) {
    if (const std::string_view line = take_line(hosts); word_at(line, 0) == address)
      return std::string(word_at(line, 1));
  }
  return "";
}

std::optional<int> port_in(std::string_view text) {
  const int port = as_number<uint16_t>(text).value_or(0);
  return port > 0 ? std::optional(port) : std::nullopt;
}

void add_ports_of_uris(std::set<int>& ports, std::string_view text) {
  for (const std::string_view scheme : {"hdfs://", "s3://", "s3a://", "http://", "https://"}) {
    for (size_t at = text.find(scheme); at != std::string_view::npos; at = text.find(scheme, at + 1)) {
      const std::string_view rest = text.substr(at + scheme.size());
      const std::string_view host = rest.substr(0, rest.find_first_of("/,"));
      const size_t colon = host.rfind(':');
      if (const auto port = colon != std::string_view::npos ? port_in(host.substr(colon + 1)) : std::nullopt)
        ports.insert(*port);
    }
  }
}

}  // namespace

SocketProbe::SocketProbe(std::set<int> storage_ports)
    : netlink_(NETLINK_SOCK_DIAG), storage_ports_(std::move(storage_ports)) {}

std::optional<std::map<std::string, SocketTraffic>> SocketProbe::sample(const std::set<pid_t>& job) {
  interfaces_ = interfaces_by_address();
  const std::map<uint64_t, Connection> before = std::exchange(connections_, {});
  std::optional<std::set<std::string>> descriptors;
  std::map<std::string, SocketTraffic> traffic;

  const auto take = [&](std::string_view message) {
    const auto socket = struct_in<inet_diag_msg>(message);
    const auto info = struct_in<tcp_info>(attribute_in(message, sizeof socket, INET_DIAG_INFO));
    const uint64_t cookie = uint64_t{socket.id.idiag_cookie[1]} << 32 | socket.id.idiag_cookie[0];
    const auto known = before.find(cookie);
    Connection& connection = connections_[cookie] = known != before.end() ? known->second : Connection();
    const auto bytes = static_cast<double>(info.tcpi_bytes_acked + info.tcpi_bytes_received);
    const double added = bytes - std::exchange(connection.bytes, bytes);
    if (!has_totals_ || (added <= 0 && socket.idiag_wqueue == 0)) return;

    const std::string peer = text_of(socket.idiag_family, socket.id.idiag_dst);
    const auto interface = interfaces_.find(text_of(socket.idiag_family, socket.id.idiag_src));
    const bool is_local = interfaces_.contains(peer) || interface == interfaces_.end() || interface->second == "lo";
    SocketTraffic& link = traffic[is_local ? "lo" : interface->second];
    if (storage_ports_.contains(ntohs(socket.id.idiag_dport)) ||
        storage_ports_.contains(ntohs(socket.id.idiag_sport))) {
      link.storage += added;
      return;
    }
    if (!connection.is_own) {
      if (!descriptors) descriptors = descriptors_of(job);
      connection.is_own = descriptors->contains(fmt::format("socket:[{}]", socket.idiag_inode));
    }
    if (!connection.is_own) return;
    link.collective += added;
    link.backlog += socket.idiag_wqueue;
    if (!is_local) count_peer(peer, added);
  };
  bool is_whole = false;
  for (const uint8_t family : {AF_INET6, AF_INET}) {  // A kernel may lack the first.
    const inet_diag_req_v2 request = {.sdiag_family = family,
                                      .sdiag_protocol = IPPROTO_TCP,
                                      .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                      .idiag_states = kConnected};
    is_whole = netlink_.dump(SOCK_DIAG_BY_FAMILY, request, take);
  }
  has_totals_ = is_whole;
  return is_whole ? std::optional(std::move(traffic)) : std::nullopt;
}

void SocketProbe::count_peer(const std::string& address, double bytes) {
  if (peers_.size() < kMaxPeers || peers_.contains(address)) peers_[address] += bytes;
}

Contacts SocketProbe::contacts() const {
  Contacts contacts;
  for (const auto& [address, interface] : interfaces_) contacts.addresses.push_back(address);
  std::optional<std::string> hosts;
  for (const auto& [address, bytes] : peers_) {
    if (bytes < kBytesOfPeer) continue;
    if (!hosts) hosts = read_kernel_file("/etc/hosts");  // A name server might keep the sampler waiting.
    contacts.peers[address] = name_in_hosts_file(*hosts, address);
  }
  return contacts;
}

std::set<int> storage_ports(const std::vector<std::string>& words) {
  std::set<int> ports = {80,    443,   7480,  8333, 9000,                                       // Object stores.
                         1004,  1006,  1019,  1022, 8020, 9864, 9865, 9866, 9870, 9871, 14000,  // HDFS.
                         50010, 50070, 50075,                                                   // Hadoop 2's.
                         445,   988,   1191,  2049, 3260, 4420, 8003};  // SMB, Lustre, GPFS, NFS, iSCSI, NVMe, BeeGFS.
  for (const std::string& word : words) add_ports_of_uris(ports, word);
  for (const char* name : {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"})
    add_ports_of_uris(ports, environment::variable(name));
  const std::string given = environment::variable("CONVOY_STORAGE_PORTS");
  for (std::string_view list = given; !list.empty();) {
    const std::string_view item = list.substr(0, list.find(','));
    const std::optional<int> port = port_in(word_at(item, 0));
    if (!port || !word_at(item, 1).empty())
      throw InputError("CONVOY_STORAGE_PORTS takes ports with commas between them, not \"{}\"", given);
    ports.insert(*port);
    list.remove_prefix(std::min(list.size(), item.size() + 1));
  }
  return ports;
}

}  // namespace convoy
