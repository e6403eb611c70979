#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "launch/channel.h"
#include "launch/hosts.h"
#include "launch/process.h"

namespace convoy {

/// The supervisor's line to the agent of one host: a child's standard input and output, where the child is the agent
/// itself or ssh. So no port is opened, and only the program's path meets a remote shell.
class Connection {
 public:
  Connection(const Host& host, const std::string& program, double timeout);

  void send(Message message) { channel_.send(std::move(message)); }

  /// Also passes on what a remote host writes to standard error, from the agent's first message on.
  std::vector<Message> receive();
  void watch(Poller& poller) const;

  /// Has the agent kill its ranks, and then close.
  void hang_up();
  bool is_closed() const { return channel_.is_closed() && !errors_; }

  /// The signal that ssh, or a local agent, has died of. Zero if none, or not yet.
  int fatal_signal();

  /// What was written to standard error by an ssh that never reached an agent.
  std::string complaint() const;

 private:
  Connection(const Host& host, const std::string& program, double timeout, std::pair<Descriptor, Descriptor> ends);

  void relay_errors();

  Descriptor socket_;
  Channel channel_;
  Descriptor errors_;  ///< Of ssh, until its end. A local agent writes to this process's own.
  std::string held_;
  bool reached_ = false;
  std::optional<Child> child_;
};

/// The variables that ranks on other hosts get from this one: those of Convoy and the libraries and services it uses.
Environment exported_environment();

}  // namespace convoy
