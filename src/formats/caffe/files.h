#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace convoy::caffe {

/// Finds a path that `referrer` names. Caffe takes it from the working directory, and so its users write paths from
/// the root of their project: this also tries the referrer's folder, then each folder above that.
std::optional<std::filesystem::path> locate(const std::string& path, const std::filesystem::path& referrer);

}  // namespace convoy::caffe
