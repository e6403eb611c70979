#pragma once

#include <string>

#include "cli/json.h"
#include "train/evaluator.h"

namespace convoy::cli {

/// The keys `test`, `metrics` and `per_class`.
Json::Members evaluation_members(const Evaluation& evaluation);

/// The outputs and the metrics, on one line.
std::string format_evaluation(const Evaluation& evaluation);

/// A table with a line for each class that occurs or, if those are many, for the ones of the lowest recall.
std::string format_classes(const Metrics& metrics);

}  // namespace convoy::cli
