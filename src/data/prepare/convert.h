#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "data/prepare/pass.h"
#include "data/prepare/picture.h"

namespace convoy {

struct Conversion {
  std::filesystem::path output;   ///< Ends in .parquet or .tar.
  std::optional<int64_t> shards;  ///< If given, the output is a folder of so many files.
  NewSize size;
};

struct Converted {
  int64_t samples = 0;
  int64_t skipped = 0;
  int64_t bytes = 0;
};

/// Writes the samples, their labels, their ids and the names of their classes. Nothing is at the output until all is,
/// and one that exists is refused.
Converted convert(const Source& source, const Conversion& conversion, const PassOptions& options);

}  // namespace convoy
