#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "storage/descriptor.h"

namespace convoy {

using Environment = std::map<std::string, std::string>;

Environment own_environment();

/// As exec takes them, with a null at the end.
std::vector<char*> pointers_to(std::vector<std::string>& texts);

/// Two connected sockets, which no child inherits unasked.
std::pair<Descriptor, Descriptor> socket_pair();

/// Tells a process from a later one of the same number.
struct ProcessId {
  pid_t number = 0;
  int64_t start_ticks = 0;  ///< Since the host booted.

  /// None once the process has let go of its files and locks.
  static std::optional<ProcessId> of(pid_t number);

  bool operator==(const ProcessId&) const = default;
};

/// What /proc tells of a process.
struct ProcessStatus {
  ProcessId id;
  pid_t parent = 0;
  bool has_ended = false;  ///< Whether all that is left of it is a status for its parent.

  /// None if there is no such process.
  static std::optional<ProcessStatus> of(pid_t number);
};

/// The seconds since this process began, to a hundredth.
double process_age();

/// The exit status that a shell gives for a process that has died of this signal.
constexpr int status_after_signal(int signal) { return 128 + signal; }

/// A process that never outlives this object, or the thread that made it. Convoy starts with the stop signals held.
class Child {
 public:
  struct Options {
    std::vector<std::string> words;  ///< The first is looked for on the PATH.
    Environment environment = own_environment();
    int input = STDIN_FILENO;
    int output = STDOUT_FILENO;
    int errors = STDERR_FILENO;
    std::vector<int> kept;    ///< More descriptors that it inherits, under their numbers.
    bool detached = false;    ///< From the terminal, and so from Ctrl-C and Ctrl-Z.
    bool is_foreign = false;  ///< Another program, which must start with its signals as usual.
  };

  /// A program that cannot be run says so on `errors`, and exits with 127.
  explicit Child(Options options);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t number() const { return number_; }
  void signal(int signal) const;

  /// How it has ended, as waitpid() puts it. Does not wait.
  std::optional<int> status();

 private:
  pid_t number_;
  std::optional<int> status_;
};

}  // namespace convoy
