#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "data/sources/formats.h"
#include "data/sources/string_table.h"

namespace convoy {

/// What published data sets call their splits.
inline constexpr auto kTrainingSplits = std::to_array<std::string_view>({"train", "training"});
inline constexpr auto kHeldOutSplits =
    std::to_array<std::string_view>({"test", "testing", "val", "valid", "validation"});

/// What file managers and archivers leave behind.
bool is_hidden(std::string_view name);

/// The names in a folder that are not hidden, sorted by their bytes. Links are followed.
struct Listing {
  static constexpr int kMaxDepth = 16;

  /// `depth` counts the folders above it that are being walked. Throws an InputError beyond the limit.
  explicit Listing(const std::filesystem::path& folder, int depth = 0);

  std::vector<std::string> folders;
  std::vector<std::string> files;
};

/// Counts what a source leaves out, to tell of it in one line.
struct PassedOver {
  int64_t count = 0;
  std::string first;

  void add(std::string_view name);
  void tell(const Opening& opening, std::string_view what) const;
};

enum class SampleKind : uint8_t { image, array };

/// Opening millions of files would take long, so the usual endings are taken at their word until the file is read.
bool is_sample_file(const std::filesystem::path& file, SampleKind kind);

/// The files of one kind in a tree: those of a folder first, then those of each of its subfolders.
struct SampleTree {
  /// Takes images, or .npy files if there is no image.
  explicit SampleTree(const std::filesystem::path& root);

  SampleKind kind = SampleKind::image;
  StringTable paths;                 ///< From the root.
  std::vector<std::string> folders;  ///< Those in the root.
  std::vector<int64_t> starts;       ///< In `paths`, of each of these folders, and the end of the last.
  PassedOver others;

 private:
  void walk(const std::filesystem::path& root, const std::string& prefix, int depth);
};

}  // namespace convoy
