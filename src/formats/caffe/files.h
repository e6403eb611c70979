#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace convoy::caffe {

/// Throws an InputError that says why, if the file cannot be read.
std::ifstream open_file(const std::filesystem::path& file);

/// Finds a path that `referrer` names. Caffe takes it from the working directory, and so its users write paths from
/// the root of their project: this also tries the referrer's folder, then each folder above that.
std::optional<std::filesystem::path> locate(const std::string& path, const std::filesystem::path& referrer);

}  // namespace convoy::caffe
