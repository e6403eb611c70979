#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

#include "train/request.h"

namespace convoy {

/// The file that --output names. Throws an InputError unless it has one of these extensions, can be written, and is
/// none of the request's inputs. Changes nothing. Collective: rank 0 looks for all.
std::filesystem::path output_file(const Request& request, std::span<const std::string_view> extensions,
                                  Collective& ranks);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// Calls `check` on rank 0, and throws its InputError on every rank. Collective.
void check_on_first_rank(Collective& ranks, const std::function<void()>& check);

}  // namespace convoy
