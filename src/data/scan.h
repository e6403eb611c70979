#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/dataset.h"

namespace convoy {

struct Scan {
  int64_t rows = 0;                   ///< How many were read.
  std::vector<std::string> problems;  ///< The first few, then a line that counts the rest.
};

/// Looks for damaged records, labels out of range and values that are not finite: in every row of a data set as large
/// as MNIST, and in rows spread over a larger one, so that it takes seconds at most. The first `skip_bad` damaged
/// records are no problem.
Scan scan(const Dataset& dataset, int64_t skip_bad = 0);

}  // namespace convoy
