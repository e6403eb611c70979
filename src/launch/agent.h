#pragma once

#include <string>
#include <vector>

// An agent is this program on one host of a job. It starts that host's ranks, and passes messages between them and the
// supervisor, which is on its standard input and output. When that closes or falls silent, it kills them.

namespace convoy {

/// The arguments that make this program an agent.
std::vector<std::string> agent_arguments();

/// Whether these are such arguments, of any release.
bool calls_for_agent(const std::vector<std::string>& arguments);

/// Returns when the ranks are gone. Throws a RunError if the supervisor is of another release.
void run_agent(const std::vector<std::string>& arguments);

}  // namespace convoy
