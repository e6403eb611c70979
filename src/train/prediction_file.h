#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "data/source.h"
#include "data/table_writer.h"
#include "train/ranking.h"

namespace convoy {

/// What a net gave for some rows of its data, which ascend.
struct Predictions {
  std::vector<int64_t> rows;
  std::vector<std::vector<float>> blobs;
};

/// The file of `predict`. A table has a row for each sample: its id, its likeliest classes, and the blobs. A .npy file
/// has one blob and no ids, so it keeps a row of NaN in the place of each sample that never comes.
class PredictionFile {
 public:
  static constexpr auto kExtensions = std::to_array<std::string_view>({".parquet", ".jsonl", ".npy"});

  struct Layout {
    std::vector<TableColumn> blobs;  ///< As Predictions has them.
    size_t shown = 0;                ///< The first so many are written. One more may be there for the ranking.
    std::optional<Ranking> ranking;
  };

  static bool is_table(const std::filesystem::path& path);

  /// Nothing is at the path until commit(). The source must outlive it.
  PredictionFile(const std::filesystem::path& path, const Source& source, Layout layout);

  void append(const Predictions& predictions);
  void commit();

  /// What the file calls each column.
  const std::vector<std::string>& names() const { return names_; }

 private:
  void append_to_table(const Predictions& predictions);
  void append_to_array(const Predictions& predictions);
  void fill_array_up_to(int64_t row);

  const Source& source_;
  Layout layout_;
  bool is_table_;
  std::vector<std::string> names_;
  std::unique_ptr<TableWriter> writer_;
  int64_t next_row_ = 0;  ///< Of the array.
};

}  // namespace convoy
