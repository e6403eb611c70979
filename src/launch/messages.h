#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "comm/alarm.h"
#include "launch/network.h"
#include "launch/process.h"
#include "launch/verdict.h"

// What passes between the supervisor and the agent of a host, in the order in which it first does. The agent passes on
// what its ranks say. All are the same release of one program.

namespace convoy {
namespace message {

struct Greeting {
  double timeout = 0;
  std::vector<ProcessId> leftovers;  ///< Of earlier attempts. The agent answers once they are gone.
};

struct Answer {
  Ports ports;
};

struct Start {
  std::vector<std::string> arguments;
  Environment environment;  ///< On top of the agent's.
  std::string directory;
  int first_rank = 0;
  int ranks = 0;
  std::string shared_memory_file;  ///< To remove at the end.
};

/// The agent, and then each rank. Until the last, the agent passes nothing on.
struct Started {
  ProcessId process;
};

/// A sign of life.
struct Pulse {
  int rank = -1;  ///< Or of the supervisor or an agent.
};

/// A piece of the conversation between a rank's MPI and the PMI server.
struct Pmi {
  int rank = 0;
  std::string bytes;
};

/// A rank has reached the others.
struct Joined {};

/// For all ranks of the host. After SIGSTOP, and until SIGCONT, the supervisor is silent.
struct Signal {
  int number = 0;
};

struct Alarmed {
  int rank = 0;
  Alarm alarm;
};

struct Ended {
  int rank = 0;
  int status = 0;  ///< As waitpid() puts it.
};

}  // namespace message

using Message =
    std::variant<message::Greeting, message::Answer, message::Start, message::Started, message::Pulse, message::Pmi,
                 message::Joined, message::Signal, message::Alarmed, Verdict, Failure, message::Ended>;

std::string encode(Message message);

/// Takes the first whole message off the front of `bytes`, along with whatever a login script printed before it.
/// Throws a RunError if it is damaged.
std::optional<Message> decode_next(std::string_view& bytes);

}  // namespace convoy
