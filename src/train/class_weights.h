#pragma once

#include <string>
#include <vector>

#include "train/task_choice.h"

namespace convoy {

/// One weight for each class, or for the positives of each tag. `text` is "balanced", a number for each, or a list of
/// CLASS=WEIGHT that leaves the others at 1. Throws an InputError if it is none of those.
std::vector<float> class_weights(const std::string& text, const Labels::Choice& choice, Labels& labels);

}  // namespace convoy
