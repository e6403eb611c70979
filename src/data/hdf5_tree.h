#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "core/tensor.h"

namespace convoy {

/// The datasets of an HDF5 file that is held in memory at once, each under its path, such as "data/conv1/0".
struct Hdf5Tree {
  static constexpr int64_t kMaxValues = int64_t{1} << 31;  ///< In all arrays together.
  static constexpr int64_t kMaxTextBytes = 1 << 16;

  TensorMap arrays;
  std::map<std::string, int64_t> integers;  ///< Datasets of one whole number.
  std::map<std::string, std::string> texts;
};

/// Follows no links to other files. Throws an InputError that names the file.
Hdf5Tree read_hdf5_tree(const std::filesystem::path& file);

/// The content of a file.
std::string write_hdf5_tree(const Hdf5Tree& tree);

}  // namespace convoy
