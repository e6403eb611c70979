#include "data/sources/cell.h"

#include <cmath>

#include "core/words.h"
#include "data/images/image.h"
#include "data/sources/column_choice.h"
#include "data/sources/formats.h"
#include "data/sources/npy_header.h"

namespace convoy {
namespace {

Shape shape_of(const Numbers& numbers) {
  return numbers.values.size() == 1 ? Shape{} : Shape{std::ssize(numbers.values)};
}

void expect_shape(const Shape& shape, const Source::Column& column) {
  if (shape == column.shape) return;
  throw InputError("it has shape {}, but the first sample has {}; all must be of one size", shape, column.shape);
}

/// Converts a piece at a time, and scatters it.
void decode_reordered(const StoredArray& array, std::span<float> values) {
  const int64_t count = std::ssize(values);
  const int64_t channels = array.shape[0];
  const int64_t pixels = count / channels;
  std::array<float, 1024> piece{};
  for (int64_t first = 0; first < count; first += std::ssize(piece)) {
    const int64_t size = std::min(std::ssize(piece), count - first);
    array.type.decode(array.bytes.substr(first * array.type.bytes, size * array.type.bytes),
                      std::span(piece).first(size));
    if (array.order == StoredArray::Order::column_major) {
      for (int64_t i = 0; i < size; ++i) values[row_major_index(first + i, array.shape)] = piece[i];
      continue;
    }
    for (int64_t start = 0; start < std::min(channels, size); ++start) {  // One channel after the other.
      int64_t to = (first + start) % channels * pixels + (first + start) / channels;
      for (int64_t i = start; i < size; i += channels) values[to++] = piece[i];
    }
  }
}

}  // namespace

Cell cell_of_file(std::string_view bytes) {
  if (!bytes.starts_with(NpyHeader::kSignature)) return ImageFile{bytes};
  const NpyHeader header = NpyHeader::parse(bytes);
  header.expect_file_size(std::ssize(bytes));
  using enum StoredArray::Order;
  return StoredArray{.shape = header.shape,
                     .type = header.type,
                     .order = header.column_major && header.shape.rank() > 1 ? column_major : row_major,
                     .bytes = bytes.substr(header.size, header.shape.elements() * header.type.bytes)};
}

std::optional<Numbers> parse_numbers(std::string_view text) {
  Numbers numbers{.whole = true};
  for (std::string_view word : words_of(trimmed(text, " \t\r\n[]()"), " \t\r\n,;|")) {
    if (word.starts_with('+')) word.remove_prefix(1);
    const std::optional<double> value = as_number<double>(word);
    if (!value || !std::isfinite(*value)) return std::nullopt;
    numbers.values.push_back(static_cast<float>(*value));
    numbers.whole &= word.find_first_of(".eE") == std::string_view::npos;
  }
  if (numbers.values.empty()) return std::nullopt;
  return numbers;
}

Source::Column column_like(const Cell& cell, const std::string& input) {
  Source::Column column{.name = input, .type = kWholeNumbers};
  if (const auto* image = std::get_if<ImageFile>(&cell)) {
    if (!is_image(image->bytes)) {
      throw InputError("it is neither a JPEG or PNG image nor a .npy array: it starts with {:?}",
                       image->bytes.substr(0, 12));
    }
    column.holds_images = true;
    column.holds_masks = is_label_name(input) && is_png(image->bytes);
    return column;
  }
  if (const auto* array = std::get_if<StoredArray>(&cell)) {
    column.shape = array->shape;
    column.type = array->type;
    column.may_lack_channel = true;
  } else if (const auto* numbers = std::get_if<Numbers>(&cell)) {
    column.shape = shape_of(*numbers);
    if (!numbers->whole) column.type = {};
  }
  sample_shape(Shape{1} + column.shape, "it");
  return column;
}

std::string_view image_in(const Cell& cell) {
  if (const auto* image = std::get_if<ImageFile>(&cell)) return image->bytes;
  throw InputError("it is not an image, as the first sample is");
}

void decode_numbers(const Cell& cell, const Source::Column& column, std::span<float> values) {
  if (const auto* array = std::get_if<StoredArray>(&cell)) {
    expect_shape(array->shape, column);
    if (array->order != StoredArray::Order::row_major) return decode_reordered(*array, values);
    return array->type.decode(array->bytes, values);
  }
  const auto* numbers = std::get_if<Numbers>(&cell);
  if (numbers == nullptr) throw InputError("it does not hold numbers, as the first sample does");
  expect_shape(shape_of(*numbers), column);
  std::ranges::copy(numbers->values, values.begin());
}

}  // namespace convoy
