#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "data/arrow/module.h"
#include "data/sources/cell.h"
#include "data/sources/formats.h"

namespace convoy {

/// Reads tables as CaffeOnSpark's nets describe them: text as numbers, and bytes as pixels.
class DataFrame {
 public:
  /// Without `opening.frame` for any of the inputs, it changes nothing.
  explicit DataFrame(const Opening& opening);

  /// A table with one field for each input, and the id. Raw pixels are .npy files in it.
  std::unique_ptr<TableFile> view(std::unique_ptr<TableFile> file, const std::filesystem::path& path) const;
  /// Picks those fields.
  Opening with_picks(Opening opening) const;

 private:
  std::vector<FrameColumn> columns_;
};

/// CaffeOnSpark stores labels as text. Each of these throws an InputError if the bytes are not what it takes.
Numbers numbers_in_text(std::string_view text);
StoredArray raw_pixels(std::string_view bytes, int64_t channels, int64_t height, int64_t width);

}  // namespace convoy
