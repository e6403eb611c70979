#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

// Netlink's messages are a struct and then attributes, each with a type and bytes that may be attributes again.

namespace convoy {

/// A socket to the kernel. Where it is refused, every dump is empty.
class Netlink {
 public:
  explicit Netlink(int protocol);
  Netlink(const Netlink&) = delete;
  Netlink& operator=(const Netlink&) = delete;
  ~Netlink();

  /// Calls `take` with each message of the answer, and returns whether that was whole.
  template <typename Request>
  bool dump(uint16_t type, const Request& request, const std::function<void(std::string_view)>& take) {
    return dump_bytes(type, {reinterpret_cast<const char*>(&request), sizeof request}, take);
  }

  /// Sends a command of linux/ethtool.h to an interface's driver, which answers in place or not at all.
  void ask_driver(std::string_view interface, void* command) const;

 private:
  bool dump_bytes(uint16_t type, std::string_view request, const std::function<void(std::string_view)>& take);

  int socket_;
  std::vector<char> buffer_;
};

/// The struct that some bytes begin with. What an older kernel leaves out is zero.
template <typename T>
T struct_in(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// The bytes of an attribute, among those that follow a struct of this size. Empty if there is none.
std::string_view attribute_in(std::string_view bytes, size_t struct_size, uint16_t type);

}  // namespace convoy
