#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/collective.h"

namespace convoy {

/// The file that --output names. Throws an InputError unless it has one of these extensions, can be written, and is
/// none of the `inputs`, which are lists of URIs. Changes nothing. Collective: rank 0 looks for all.
std::filesystem::path output_file(const std::string& output, const std::vector<std::string>& inputs,
                                  std::span<const std::string_view> extensions, Collective& ranks);

}  // namespace convoy
