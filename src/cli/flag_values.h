#pragma once

#include <string_view>
#include <vector>

#include "backend/options.h"
#include "graph/transform.h"

// The values of flags that are more than a word or a number. Each throws an InputError that names its flag.

namespace convoy::cli {

/// "224" or "640x480", as [height, width].
Shape parse_size(std::string_view text);

/// Finite numbers with commas between, in brackets or not.
std::vector<float> parse_numbers(std::string_view flag, std::string_view text);

/// Whole numbers from 1 to `most`, likewise.
std::vector<int> parse_counts(std::string_view flag, std::string_view text, int most);

/// Indices such as "0,1", or none for "all".
std::vector<int> parse_gpus(std::string_view text);

/// "fp16", or a list of such.
std::vector<Precision> parse_precisions(std::string_view text);

/// "none", or a list such as "crop,mirror".
Augmentation parse_augmentation(std::string_view text);

/// Seconds, or one of Slurm's forms.
double parse_time_limit(std::string_view text);

}  // namespace convoy::cli
