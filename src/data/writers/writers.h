#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "data/table_writer.h"

namespace convoy {

/// One JSON object a line. Arrays nest as their shape does, and numbers that are not finite are null. Its text must be
/// UTF-8.
std::unique_ptr<TableWriter> open_json_lines_writer(const std::filesystem::path& path,
                                                    const std::vector<TableColumn>& columns);

/// NumPy's file, for one column of floats. Its first axis counts the rows.
std::unique_ptr<TableWriter> open_npy_writer(const std::filesystem::path& path, const Shape& row);

/// UTF-8 stays as it is. Any other byte becomes \xNN, so that names that differ in such bytes still differ.
std::string escape_non_utf8(std::string_view bytes);

}  // namespace convoy
