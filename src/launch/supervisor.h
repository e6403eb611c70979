#pragma once

#include <string>
#include <vector>

#include "core/error.h"
#include "launch/options.h"
#include "launch/verdict.h"

// `--workers` and `--hosts`: this process starts an agent on each host, and each agent its ranks. Every process dies
// with its parent, and an agent also when it no longer hears the supervisor, so none is ever left.

namespace convoy {

/// Runs this program with these arguments on the ranks that the options ask for, and returns rank 0's verdict. After a
/// fault it starts them again, `max_restarts` times at most, and tells `notify`. Throws the last attempt's error.
Verdict supervise(const LaunchOptions& options, const std::vector<std::string>& arguments, const Notify& notify);

}  // namespace convoy
