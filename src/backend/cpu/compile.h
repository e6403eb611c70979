#pragma once

#include "backend/cpu/options.h"
#include "backend/cpu/program.h"
#include "graph/graph.h"

namespace convoy::cpu {

/// Runs the passes and lowers the result. The program numbers inputs, variables and outputs as the graph does.
Program compile_program(const Graph& graph, const CpuOptions& options);

}  // namespace convoy::cpu
