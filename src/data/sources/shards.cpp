#include "data/sources/shards.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/words.h"
#include "data/sources/folder_walk.h"
#include "storage/atomic_file.h"
#include "storage/atomic_folder.h"
#include "storage/files.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxShards = 1 << 21;

struct ShardFormat {
  bool (*recognizes)(const InputFile& file);
  std::unique_ptr<Source> (*open)(const Paths& shards, const Opening& opening);
};

/// A tar file may have the signature of HDF5 where that is looked for, in its first member.
constexpr std::array kFormats{ShardFormat{is_tfrecord, open_tfrecord}, ShardFormat{is_tar, open_tar},
                              ShardFormat{is_table, open_table}, ShardFormat{is_sequence_file, open_sequence_files},
                              ShardFormat{is_hdf5, open_hdf5}};

const ShardFormat* format_of(const fs::path& path) {
  if (is_folder(path, Use::data)) return nullptr;
  const InputFile file(path, Use::data);
  const auto* found = std::ranges::find_if(kFormats, [&](const ShardFormat& one) { return one.recognizes(file); });
  return found != kFormats.end() ? found : nullptr;
}

struct NumberRange {
  size_t open = 0;
  size_t close = 0;
  size_t width = 0;
  int64_t first = 0;
  int64_t last = 0;
};

std::optional<NumberRange> find_range(std::string_view pattern) {
  NumberRange range{.open = pattern.rfind('{'), .close = pattern.rfind('}')};
  if (range.close == std::string_view::npos || range.open > range.close) return std::nullopt;
  const std::string_view inside = pattern.substr(range.open + 1, range.close - range.open - 1);
  range.width = inside.find("..");
  if (range.width == std::string_view::npos) return std::nullopt;
  range.first = as_number<int64_t>(inside.substr(0, range.width)).value_or(-1);
  range.last = as_number<int64_t>(inside.substr(range.width + 2)).value_or(-1);
  return range.first >= 0 && range.first <= range.last ? std::optional(range) : std::nullopt;
}

/// Spark's own files, such as _SUCCESS, and what it has not committed.
bool is_bookkeeping(std::string_view name) { return name.starts_with('_') || is_hidden(name); }

bool is_partition(std::string_view name) { return name.find('=') != std::string_view::npos; }

/// Its files are not its rows if a log says which of them count, or if the job that writes them has not committed.
void expect_plain_folder(const fs::path& folder, const Listing& listing) {
  const bool is_delta = is_among("_delta_log", listing.folders);
  if (is_delta || is_visible(folder / ".hoodie")) {
    throw InputError(
        "{}: is a {} table, which keeps deleted and replaced rows in its files; write it out as plain Parquet",
        folder.string(), is_delta ? "Delta" : "Hudi");
  }
  if (is_among("_temporary", listing.folders) && !is_among("_SUCCESS", listing.files)) {
    throw InputError("{}: is still being written, or its writer failed: it holds _temporary and no _SUCCESS",
                     folder.string());
  }
}

/// What a folder and its partitions hold.
struct Contents {
  Paths files;         ///< But for images and .npy files.
  int64_t others = 0;  ///< Those, and other folders.
  PassedOver passed_over;

  void add(const fs::path& path, bool is_subfolder) {
    if (is_subfolder || is_sample_file(path, SampleKind::array) || is_sample_file(path, SampleKind::image)) {
      ++others;
      passed_over.add(path.filename().native());
    } else if (is_file(path, Use::data) || !is_there(path)) {  // A broken link is a missing shard.
      files.push_back(path);
    }
  }
};

/// Whether a file is meant as a shard like `shard`, even if it is empty or damaged.
bool is_named_like(const fs::path& file, const fs::path& shard) {
  const auto without_digits = [](std::string name) {
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    return name;
  };
  return (shard.has_extension() && file.extension() == shard.extension()) ||
         without_digits(file.filename()) == without_digits(shard.filename());
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion)
void walk_partitions(const fs::path& folder, const VisitEntry& visit, int depth) {
  const Listing listing(folder, depth);
  if (depth == 0) expect_plain_folder(folder, listing);
  for (const std::string& name : listing.files) {
    if (!is_bookkeeping(name)) visit(folder / name, false);
  }
  for (const std::string& name : listing.folders) {
    if (is_bookkeeping(name)) continue;
    is_partition(name) ? walk_partitions(folder / name, visit, depth + 1) : visit(folder / name, true);
  }
}

void expect_one_split(const Paths& shards, const fs::path& folder) {
  const fs::path* training = nullptr;
  const fs::path* held_out = nullptr;
  for (const fs::path& shard : shards) {
    const std::string name = lower_case(shard.filename().native());
    const std::vector<std::string_view> words = words_of(name, "-_.0123456789");
    const auto names_one_of = [&](const auto& splits) {
      return std::ranges::any_of(words, [&](std::string_view word) { return is_among(word, splits); });
    };
    if (names_one_of(kHeldOutSplits)) {
      held_out = &shard;
    } else if (names_one_of(kTrainingSplits)) {
      training = &shard;
    }
  }
  if (training == nullptr || held_out == nullptr) return;
  throw InputError("{}: holds several splits, such as {:?} and {:?}; give a pattern in quotes, as in '{}'",
                   folder.string(), training->filename().string(), held_out->filename().string(),
                   (folder / "*train*").string());
}

bool is_pattern(const std::string& path) { return path.find_first_of("*?[") != std::string::npos || find_range(path); }

Paths expand_pattern(const std::string& pattern) {
  Paths paths;
  if (const std::optional<NumberRange> range = find_range(pattern)) {
    if (range->last - range->first >= kMaxShards) throw InputError("{}: the limit is {} shards", pattern, kMaxShards);
    for (int64_t i = 0; i <= range->last - range->first; ++i) {
      paths.emplace_back(fmt::format("{}{:0{}}{}", pattern.substr(0, range->open), range->first + i, range->width,
                                     pattern.substr(range->close + 1)));
    }
    return paths;
  }
  paths = match_pattern(pattern);
  std::erase_if(paths, [](const fs::path& path) {
    return path.filename() == "_SUCCESS" || destination_of_temporary(path) ||
           std::find(path.begin(), path.end(), "_temporary") != path.end();
  });
  if (paths.empty()) throw InputError("{}: no file matches it", pattern);
  for (const fs::path& path : paths) expect_finished(path.parent_path(), path.filename().native());
  std::ranges::sort(paths);
  return paths;
}

Paths find_shards(const fs::path& folder, const Opening& opening) {
  Contents contents;
  walk_partitions(folder, [&](const fs::path& path, bool is_subfolder) { contents.add(path, is_subfolder); });
  // An archive beside the folders that came out of it does not make a folder of shards.
  if (std::ssize(contents.files) < contents.others) return {};
  const auto first = std::ranges::find_if(contents.files, format_of);
  if (first == contents.files.end()) return {};

  Paths shards;
  for (const fs::path& file : contents.files) {
    if (is_named_like(file, *first) || format_of(file) != nullptr) {
      shards.push_back(file);
    } else {
      contents.passed_over.add(file.filename().native());
    }
  }
  if (std::ssize(shards) < contents.others) return {};
  expect_one_split(shards, folder);
  contents.passed_over.tell(opening, "file(s) or folder(s) that are not shards");
  return shards;
}

std::unique_ptr<Source> open_shards(const Paths& shards, const Opening& opening) {
  if (std::ssize(shards) > kMaxShards) throw InputError("{}: the limit is {} shards", opening.uri, kMaxShards);
  if (!shards.empty() && is_visible(shards[0].parent_path() / AtomicFolder::kMarker)) {
    expect_finished(shards[0].parent_path(), AtomicFolder::kMarker);
  }
  for (const fs::path& shard : shards) {
    if (const ShardFormat* format = format_of(shard)) return format->open(shards, opening);
  }
  return nullptr;
}

}  // namespace convoy
