#pragma once

#include <filesystem>

#include "data/sources/hdf5_library.h"
#include "storage/files.h"

namespace convoy::hdf5 {

/// The properties with which to open this file, local or not, for reading and without a lock.
Handle access_for(const std::filesystem::path& path, Use use);

}  // namespace convoy::hdf5
