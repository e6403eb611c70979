#include "data/sources/data_frame.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "core/words.h"
#include "data/images/image.h"
#include "data/sources/npy_header.h"
#include "storage/checksum.h"

namespace convoy {
namespace {

using Kind = TableField::Kind;
using Row = std::span<const TableCell>;

constexpr auto kImageDetails = std::to_array<const char*>({"channels", "height", "width", "encoded"});

std::vector<float> numbers_of(const TableField& field, const TableCell& cell) {
  std::vector<float> numbers;
  if (field.kind == Kind::text) {
    for (const std::string_view text : cell.parts)
      std::ranges::copy(numbers_in_text(text).values, std::back_inserter(numbers));
    return numbers;
  }
  numbers.resize(cell.parts[0].size() / field.type.bytes);
  field.type.decode(cell.parts[0], numbers);
  return numbers;
}

bool are_pixels(std::string_view bytes, int64_t channels, int64_t height, int64_t width) {
  const double count = static_cast<double>(channels) * static_cast<double>(height) * static_cast<double>(width);
  return std::min({channels, height, width}) >= 1 && count == static_cast<double>(bytes.size());
}

std::string npy_file_of(const StoredArray& pixels) {
  std::string file = NpyHeader{.type = pixels.type, .shape = pixels.shape}.encode();
  const size_t channels = pixels.shape[0];
  file.reserve(file.size() + pixels.bytes.size());
  for (size_t channel = 0; channel < channels; ++channel) {
    for (size_t i = channel; i < pixels.bytes.size(); i += channels) file += pixels.bytes[i];
  }
  return file;
}

class FrameView final : public TableFile {
 public:
  FrameView(std::unique_ptr<TableFile> file, std::span<const FrameColumn> columns) : file_(std::move(file)) {
    for (const FrameColumn& column : columns) add(column);
    const auto id = columns.front().details.find("id");
    if (const std::optional<int> place = id != columns.front().details.end() ? find(id->second) : std::nullopt) {
      fields_.push_back(stored(*place));
      fields_.back().name = "id";
      origins_.push_back({.place = *place});
    }
  }

  const std::vector<TableField>& fields() const override { return fields_; }
  std::string metadata(const std::string& /*key*/) const override { return {}; }
  TableSize measure(std::span<const int> places) override { return file_->measure(stored_places(places)); }

  void scan(Range groups, std::span<const int> places, const Visit& visit) override {
    const std::vector<int> read = stored_places(places);
    std::vector<TableCell> cells(places.size());
    std::vector<std::string> buffers(places.size());
    file_->scan(groups, read, [&](Row row) {
      const CellAt cell_at = [&](int place) -> const TableCell& {
        return row[std::ranges::find(read, place) - read.begin()];
      };
      for (size_t i = 0; i < places.size(); ++i) {
        try {
          cells[i] = convert(origins_[places[i]], cell_at, buffers[i]);
        } catch (const InputError& error) {
          cells[i] = {.problem = buffers[i] = error.what()};
        }
      }
      visit(cells);
    });
  }

 private:
  using CellAt = std::function<const TableCell&(int place)>;

  /// Where one of the view's fields comes from.
  struct Origin {
    const FrameColumn* column = nullptr;  ///< Null for the id.
    int place = 0;
    std::array<std::optional<int>, kImageDetails.size()> details;
  };

  const TableField& stored(int place) const { return file_->fields()[place]; }

  /// Spark SQL does not mind the case of a name.
  std::optional<int> find(const std::string& name) const {
    const std::vector<TableField>& all = file_->fields();
    auto found = std::ranges::find(all, name, &TableField::name);
    if (found == all.end())
      found = std::ranges::find(all, lower_case(name), [](auto& one) { return lower_case(one.name); });
    return found != all.end() ? std::optional(static_cast<int>(found - all.begin())) : std::nullopt;
  }

  void expect_type(int place, bool fits, std::string_view wanted) const {
    if (fits) return;
    throw InputError("column {:?} has the type {}, but the net reads {} from it", stored(place).name,
                     stored(place).description, wanted);
  }

  void add(const FrameColumn& column) {
    const std::optional<int> place = find(column.name);
    if (!place) {
      throw InputError("has no column {:?}, which the net reads; it has {::?}", column.name,
                       file_->fields() | std::views::take(20) | std::views::transform(&TableField::name));
    }
    Origin& origin = origins_.emplace_back(Origin{&column, *place});
    TableField& field = fields_.emplace_back(stored(*place));
    field.name = column.name;
    if (column.kind == FrameColumn::Kind::numbers) {
      expect_type(*place, field.kind == Kind::numbers || field.kind == Kind::text, "numbers");
      field.kind = Kind::numbers;
      field.type = {};
      return;
    }
    expect_type(*place, field.kind == Kind::file || (field.kind == Kind::numbers && field.is_list), "images");
    for (size_t i = 0; i < kImageDetails.size() && field.kind == Kind::file; ++i) {
      const auto name = column.details.find(kImageDetails.at(i));
      const std::optional<int> detail = name != column.details.end() ? find(name->second) : std::nullopt;
      if (detail) expect_type(*detail, stored(*detail).kind == Kind::numbers && !stored(*detail).is_list, "one number");
      origin.details.at(i) = detail;
    }
  }

  std::vector<int> stored_places(std::span<const int> places) const {
    std::vector<int> read;
    const auto want = [&](std::optional<int> place) {
      if (place && !std::ranges::count(read, *place)) read.push_back(*place);
    };
    for (const int place : places) {
      want(origins_[place].place);
      std::ranges::for_each(origins_[place].details, want);
    }
    return read;
  }

  /// The result may lie in `buffer`.
  TableCell convert(const Origin& origin, const CellAt& cell_at, std::string& buffer) const {
    const TableCell& cell = cell_at(origin.place);
    const TableField& field = stored(origin.place);
    if (origin.column == nullptr || !cell.problem.empty()) return cell;
    if (origin.column->kind == FrameColumn::Kind::numbers) {
      const std::vector<float> numbers = numbers_of(field, cell);
      buffer = bytes_of(numbers);
      return {.dims = numbers.size() == 1 ? std::vector<int64_t>() : std::vector{std::ssize(numbers)},
              .parts = {buffer}};
    }
    if (field.kind != Kind::file) return cell;

    // What a row leaves null or zero is as the net says.
    const Shape& shape = origin.column->shape;
    std::array<int64_t, kImageDetails.size()> details{shape[0], shape[1], shape[2],
                                                      origin.column->kind == FrameColumn::Kind::image};
    auto& [channels, height, width, encoded] = details;
    for (size_t i = 0; i < details.size(); ++i) {
      const std::optional<int> place = origin.details.at(i);
      if (!place || !cell_at(*place).problem.empty()) continue;
      const float value = numbers_of(stored(*place), cell_at(*place)).front();
      if (&details.at(i) == &encoded)
        encoded = value != 0;
      else if (value >= 1 && value <= kMaxImagePixels)
        details.at(i) = static_cast<int64_t>(value);
    }
    if (encoded != 0 || (is_image(cell.parts[0]) && !are_pixels(cell.parts[0], channels, height, width))) return cell;
    buffer = npy_file_of(raw_pixels(cell.parts[0], channels, height, width));
    return {.parts = {buffer}};
  }

  std::unique_ptr<TableFile> file_;
  std::vector<TableField> fields_;
  std::vector<Origin> origins_;  ///< One for each of those.
};

}  // namespace

DataFrame::DataFrame(const Opening& opening) {
  if (std::ranges::none_of(opening.inputs, [&](const std::string& input) { return opening.frame.contains(input); }))
    return;
  for (const std::string& input : opening.inputs) {
    const auto found = opening.frame.find(input);
    FrameColumn column = found != opening.frame.end() ? found->second : FrameColumn{.name = input};
    if (columns_.size() < opening.picks.size()) column.name = opening.picks[columns_.size()];
    columns_.push_back(std::move(column));
  }
}

std::unique_ptr<TableFile> DataFrame::view(std::unique_ptr<TableFile> file, const std::filesystem::path& path) const {
  if (columns_.empty()) return file;
  return in_context(path.native(), [&] { return std::make_unique<FrameView>(std::move(file), columns_); });
}

Opening DataFrame::with_picks(Opening opening) const {
  if (!columns_.empty()) opening.picks.clear();
  for (const FrameColumn& column : columns_) opening.picks.push_back(column.name);
  return opening;
}

Numbers numbers_in_text(std::string_view text) {
  constexpr size_t kMaxShown = 40;
  std::optional<Numbers> numbers = parse_numbers(text);
  if (!numbers) throw InputError("{:?} is not a number", text.substr(0, kMaxShown));
  return *std::move(numbers);
}

StoredArray raw_pixels(std::string_view bytes, int64_t channels, int64_t height, int64_t width) {
  if (!are_pixels(bytes, channels, height, width)) {
    throw InputError("its {} bytes are not {}×{} raw pixels of {} channel(s)", bytes.size(), width, height, channels);
  }
  return {{channels, height, width}, {NumberType::Kind::unsigned_integer, 1}, StoredArray::Order::channels_last, bytes};
}

}  // namespace convoy
