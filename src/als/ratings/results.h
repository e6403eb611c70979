#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "als/ratings/ids.h"
#include "data/table_writer.h"

namespace convoy::als {

struct ResultColumn {
  std::string name;
  TableColumn::Type type = TableColumn::Type::float32;  ///< Or int64.
  const Ids* ids = nullptr;  ///< If given, the values are int64 places in them, and the file gets the ids.

  static ResultColumn of_ids(std::string name, const Ids& ids) { return {.name = std::move(name), .ids = &ids}; }
};

/// What open_results() can write.
inline constexpr auto kResultExtensions = std::to_array<std::string_view>({".parquet", ".csv", ".jsonl"});

/// A table of ratings, predictions or recommendations, in bounded memory. Its folder is created. The Ids must outlive
/// it. In CSV, a number that is not finite is an empty cell, and an id stays text in a spreadsheet.
std::unique_ptr<TableWriter> open_results(const std::filesystem::path& path, std::vector<ResultColumn> columns);

}  // namespace convoy::als
