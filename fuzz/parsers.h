#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace convoy::fuzz {

/// One way into a parser that was written here, for libFuzzer (fuzz/main.cpp) and for the property tests (tests/fuzz).
struct Parser {
  std::string_view name;  ///< Of its folder of seeds, too.
  void (*read)(std::string_view bytes, const std::filesystem::path& folder);

  /// Whether the bytes are read to their end without an InputError. Any other exception is a fault. `folder` is a copy
  /// of the seeds' folder "beside", and takes a file.
  bool accepts(std::string_view bytes, const std::filesystem::path& folder) const;
};

std::span<const Parser> parsers();

}  // namespace convoy::fuzz
