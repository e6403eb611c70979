#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "data/source.h"

namespace convoy {

/// The type of labels that are not stored as an array.
inline constexpr NumberType kWholeNumbers{NumberType::Kind::signed_integer, 8};

struct ImageFile {
  std::string_view bytes;
};

struct StoredArray {
  enum class Order : uint8_t { row_major, column_major, channels_last };

  Shape shape;  ///< Channels first, whatever the order.
  NumberType type;
  Order order = Order::row_major;
  std::string_view bytes;  ///< Exactly the elements.
};

/// Numbers that were not stored as an array: text, or integers of varying length. One alone has no axis.
struct Numbers {
  std::vector<float> values;
  bool whole = false;
};

/// One class, or any number of tags.
struct LabelNames {
  std::vector<std::string> names;
  bool is_list = false;  ///< Whether they are tags even if there is one.
};

/// What one column holds in one row, whatever the format. It views the bytes of the record.
using Cell = std::variant<ImageFile, StoredArray, Numbers, LabelNames>;

/// An array if the bytes are a .npy file. Anything else is left to the image decoder to accept or refuse.
Cell cell_of_file(std::string_view bytes);

/// "3", "0.5 -1e3" or "[1, 2]". Nothing if the text is empty, or has anything else.
std::optional<Numbers> parse_numbers(std::string_view text);

/// The column for `input` whose rows are like this one, without its classes. Throws an InputError if no net could take
/// them.
Source::Column column_like(const Cell& cell, const std::string& input);

/// The file in a column that holds images. Throws an InputError if the cell is of another kind.
std::string_view image_in(const Cell& cell);

/// Fills one row of a column that holds numbers. Throws an InputError if the cell is of another kind or shape.
void decode_numbers(const Cell& cell, const Source::Column& column, std::span<float> values);

}  // namespace convoy
