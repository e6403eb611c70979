#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "data/sources/formats.h"

namespace convoy {

/// The rows of some HDF5 files, one after another. All must have the same datasets, with samples of the same shapes.
std::unique_ptr<Source> open_hdf5_files(const std::vector<std::filesystem::path>& paths, InputNames inputs);

}  // namespace convoy
