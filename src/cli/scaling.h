#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace convoy::cli {

/// `bench --scaling`: starts a job of each size with these words, and compares their speeds with that of one rank.
Report measure_scaling(const Arguments& arguments, std::vector<std::string> words, const Notify& notify);

}  // namespace convoy::cli
