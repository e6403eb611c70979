#pragma once

#include <string>
#include <variant>
#include <vector>

#include "launch/hosts.h"
#include "launch/options.h"
#include "launch/process.h"
#include "launch/verdict.h"

namespace convoy {

/// What all attempts of a job have in common.
struct Assignment {
  LaunchOptions options;
  std::vector<Host> hosts;
  std::string program;
  std::vector<std::string> arguments;
  /// For each host, the last agent and ranks that ran there. They are gone before the next start.
  std::vector<std::vector<ProcessId>> processes;
  bool has_started = false;  ///< Whether all hosts have ever been reached.
  bool was_killed = false;   ///< Whether a signal has kept them from it. Anything else would do so again.
};

using Outcome = std::variant<Verdict, Failure>;

/// Starts the ranks once, with these variables, and watches them until there is an outcome. `name` must be unique.
/// Forwards a request to stop, and Ctrl-Z.
Outcome run_crew(Assignment& assignment, const std::string& name, const Environment& variables);

}  // namespace convoy
