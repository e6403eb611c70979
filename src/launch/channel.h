#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/messages.h"
#include "launch/poller.h"

namespace convoy {

/// What a descriptor has to read now, which may be nothing; or none at its end.
std::optional<std::string> read_available(int descriptor);

/// Messages both ways over descriptors that others own. It never waits, so a frozen peer cannot freeze this end.
class Channel {
 public:
  Channel(int input, int output);

  /// What cannot be written now goes with a later send() or receive().
  void send(Message message);
  std::vector<Message> receive();

  /// Whether the other end has gone, and all that it sent has been received.
  bool is_closed() const { return closed_; }

  /// Has the poller wake when receive() has something to do.
  void watch(Poller& poller) const;

 private:
  void flush();

  int input_;
  int output_;
  std::string unread_;
  std::string unsent_;
  bool closed_ = false;
};

}  // namespace convoy
