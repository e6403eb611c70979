#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/arrow/module.h"
#include "data/sources/formats.h"

// Which of a format's named columns fills which input.

namespace convoy {

struct StoredColumn {
  std::string name;
  bool holds_files = false;  ///< Such a column is more likely the sample than its label.
};

std::vector<StoredColumn> stored_columns(std::span<const TableField> fields);

/// Whether labels usually go by this name.
bool is_label_name(std::string_view name);

/// The column that names each row, if there is one.
std::optional<size_t> find_id_column(std::span<const StoredColumn> columns);

/// For each input: the column that the user picked, else that of its name, else one of a usual name for a sample or a
/// label, else the only one that is left. Optional inputs may get none. Tells of a choice that was not the only one,
/// and throws an InputError where there is none.
std::vector<size_t> choose_columns(std::span<const StoredColumn> columns, const Opening& opening);

}  // namespace convoy
