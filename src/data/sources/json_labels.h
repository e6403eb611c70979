#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/sources/cell.h"

// Labels, and the names of classes, where data keep them as JSON. Errors are InputErrors.

namespace convoy {

/// The key in a Parquet file's metadata, and the member of a tar shard, where `convoy data convert` leaves the names of
/// classes or tags. WebDataset passes over a member with such a name.
inline constexpr std::string_view kClassesKey = "__convoy__";

std::string encode_classes(const std::vector<std::string>& classes);
std::vector<std::string> decode_classes(std::string_view text);

/// The names of a column that is a ClassLabel, or a list of them, in the metadata of Hugging Face's `datasets`.
std::vector<std::string> hugging_face_classes(std::string_view text, const std::string& column);

/// A number, a name or a list of either: the whole text, or in an object what has a label's usual key.
Cell label_in_json(std::string_view text);

}  // namespace convoy
