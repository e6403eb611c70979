#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "data/table_writer.h"

namespace convoy {

/// One JSON object a line. Arrays nest as their shape does, and numbers that are not finite are null. Its text must be
/// UTF-8.
std::unique_ptr<TableWriter> open_json_lines_writer(const std::filesystem::path& path,
                                                    const std::vector<TableColumn>& columns);

/// NumPy's file, for one column of floats. Its first axis counts the rows.
std::unique_ptr<TableWriter> open_npy_writer(const std::filesystem::path& path, const Shape& row);

/// A WebDataset shard, whose keys count the rows from `first_key`. The column "image" is the member KEY.jpg or KEY.png,
/// a class in "label" is KEY.cls, and other numbers are KEY.COLUMN.npy. Each part of `metadata` is a member at the
/// front.
std::unique_ptr<TableWriter> open_tar_writer(const std::filesystem::path& path, const std::vector<TableColumn>& columns,
                                             const std::map<std::string, std::string>& metadata, int64_t first_key);

}  // namespace convoy
