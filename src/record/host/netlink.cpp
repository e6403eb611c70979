#include "record/host/netlink.h"

#include <linux/netlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>

namespace convoy {
namespace {

constexpr size_t kLargestPacket = 32 << 10;

void skip(std::string_view& bytes, size_t count) {
  bytes.remove_prefix(std::min<size_t>(bytes.size(), NLMSG_ALIGN(count)));
}

}  // namespace

Netlink::Netlink(int protocol)
    : socket_(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol)), buffer_(kLargestPacket) {}

Netlink::~Netlink() {
  if (socket_ >= 0) close(socket_);
}

bool Netlink::dump_bytes(uint16_t type, std::string_view request, const std::function<void(std::string_view)>& take) {
  const nlmsghdr header = {.nlmsg_len = static_cast<uint32_t>(sizeof(nlmsghdr) + request.size()),
                           .nlmsg_type = type,
                           .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP};
  const std::string message = std::string(reinterpret_cast<const char*>(&header), sizeof header).append(request);
  if (send(socket_, message.data(), message.size(), 0) < 0) return false;
  // The kernel makes each packet within the call before, so there is never a need to wait.
  for (ssize_t size = 0; (size = recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT)) > 0;) {
    for (std::string_view packet(buffer_.data(), size); !packet.empty();) {
      const auto answer = struct_in<nlmsghdr>(packet);
      if (answer.nlmsg_type == NLMSG_ERROR || answer.nlmsg_len < sizeof answer) return false;
      const std::string_view body = packet.substr(sizeof answer, answer.nlmsg_len - sizeof answer);
      if (answer.nlmsg_type == NLMSG_DONE) return struct_in<int>(body) == 0;
      take(body);
      skip(packet, answer.nlmsg_len);
    }
  }
  return false;
}

void Netlink::ask_driver(std::string_view interface, void* command) const {
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = static_cast<char*>(command);
  ioctl(socket_, SIOCETHTOOL, &request);
}

std::string_view attribute_in(std::string_view bytes, size_t struct_size, uint16_t type) {
  for (skip(bytes, struct_size); bytes.size() >= sizeof(nlattr);) {
    const auto attribute = struct_in<nlattr>(bytes);
    if (attribute.nla_len < sizeof attribute) break;
    if ((attribute.nla_type & NLA_TYPE_MASK) == type)
      return bytes.substr(sizeof attribute, attribute.nla_len - sizeof attribute);
    skip(bytes, attribute.nla_len);
  }
  return {};
}

}  // namespace convoy
