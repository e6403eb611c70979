#include "launch/channel.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <utility>

namespace convoy {

std::optional<std::string> read_available(int descriptor) {
  pollfd request = {.fd = descriptor, .events = POLLIN};
  if (poll(&request, 1, 0) <= 0) return "";
  std::string bytes(PIPE_BUF, '\0');
  const ssize_t count = read(descriptor, bytes.data(), bytes.size());
  if (count <= 0) return std::nullopt;
  bytes.resize(count);
  return bytes;
}

Channel::Channel(int input, int output) : input_(input), output_(output) {
  fcntl(output, F_SETFL, fcntl(output, F_GETFL) | O_NONBLOCK);
}

void Channel::send(Message message) {
  unsent_ += encode(std::move(message));
  flush();
}

void Channel::flush() {
  while (!unsent_.empty()) {
    ssize_t count = ::send(output_, unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == ENOTSOCK) count = write(output_, unsent_.data(), unsent_.size());
    if (count < 0 && errno == EAGAIN) return;
    unsent_.erase(0, count < 0 ? unsent_.size() : count);  // If the peer has gone, the input will tell.
  }
}

std::vector<Message> Channel::receive() {
  flush();
  while (!closed_) {
    const std::optional<std::string> bytes = read_available(input_);
    closed_ = !bytes;
    if (closed_ || bytes->empty()) break;
    unread_ += *bytes;
  }
  std::vector<Message> messages;
  std::string_view rest = unread_;
  while (std::optional<Message> message = decode_next(rest)) messages.push_back(std::move(*message));
  unread_.erase(0, unread_.size() - rest.size());
  return messages;
}

void Channel::watch(Poller& poller) const {
  if (closed_) return;
  poller.watch(input_);
  if (!unsent_.empty()) poller.watch(output_, POLLOUT);
}

}  // namespace convoy
