#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/ops/convolution.h"

// The plain-loop twins of the kernels, in double, written from the formulas in graph/ops.

namespace convoy::test {

using Doubles = std::vector<double>;
using DoublesByName = std::map<std::string, Doubles>;

/// Evaluates a net from its inputs and variables, given by name. Returns its outputs, and the variables it assigns.
DoublesByName evaluate(const Graph& net, const DoublesByName& given, uint64_t seed = 0, int64_t first_sample = 0);

/// Calls visit(index in x, index in w, index in y) for every multiplication of a convolution.
void for_each_product(const Convolution& op, const Shape& x, const Shape& w,
                      const std::function<void(int64_t, int64_t, int64_t)>& visit);

}  // namespace convoy::test
