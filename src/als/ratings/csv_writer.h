#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "data/table_writer.h"

namespace convoy::als {

/// With commas and a header, for columns of single values. Texts are marked as spreadsheet.h says, and a number that is
/// not finite is an empty cell. Excel takes text for UTF-8 only after a byte order mark.
std::unique_ptr<TableWriter> open_csv_writer(const std::filesystem::path& path, const std::vector<TableColumn>& columns,
                                             bool with_byte_order_mark);

}  // namespace convoy::als
