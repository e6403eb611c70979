#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "data/sources/formats.h"
#include "data/sources/hdf5_file.h"
#include "data/sources/scratch.h"
#include "data/sources/staged_rows.h"

// A row is read in one of three ways. A contiguous dataset needs no library. One whose chunks tie many rows together is
// staged, and so are small data, for which the library's cost for each call would dominate. The library reads the rest.

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxOpenFiles = 64;
constexpr int64_t kMaxDirectChunkRows = 4;
constexpr int64_t kSmallDataBytes = 256 << 20;
constexpr int64_t kMinBlockBytes = 1 << 20;
constexpr int64_t kLibraryBytesPerFile = 1 << 20;

/// The dataset for each input: that of its name, else the usual one for its place, else the only one.
std::vector<std::string> choose_datasets(const Hdf5File& file, const Opening& opening, const fs::path& path) {
  const InputNames inputs = opening.inputs;
  constexpr std::array<std::array<const char*, 2>, 2> kUsualNames{{{"data", "x"}, {"label", "y"}}};
  std::vector<std::string> chosen;
  for (const std::string& input : inputs) {
    if (chosen.size() < opening.picks.size()) {
      const std::string& name = chosen.emplace_back(opening.picks[chosen.size()]);
      if (!file.has(name)) throw InputError("{}: has no dataset {:?}", path.string(), name);
      continue;
    }
    std::vector<std::string> candidates{input};
    const size_t place = input == "label" ? 1 : chosen.size();
    if (place < kUsualNames.size())
      candidates.insert(candidates.end(), kUsualNames[place].begin(), kUsualNames[place].end());
    const auto found = std::ranges::find_if(candidates, [&](const std::string& name) {
      return file.has(name) && (name == input || std::ranges::find(inputs, name) == inputs.end());
    });
    if (found != candidates.end()) {
      chosen.push_back(*found);
      continue;
    }
    if (chosen.size() >= opening.required) break;
    std::vector<std::string> names = file.names();
    if (names.size() == 1 && opening.required == 1) return names;
    const size_t shown = std::min<size_t>(names.size(), 20);
    throw InputError("{}: has no dataset for input {:?}; it has {::?}{}", path.string(), input,
                     std::span(names).first(shown), shown < names.size() ? " and more" : "");
  }
  return chosen;
}

class Hdf5Source final : public Source {
 public:
  Hdf5Source(const Paths& paths, Opening opening) {
    for (const fs::path& path : paths) {
      add_part(path, opening);
      // The first file settles which of the optional inputs are filled.
      opening.required = columns_.size();
      opening.inputs = opening.inputs.first(opening.required);
    }
    for (size_t i = 0; i < columns_.size(); ++i) {
      for (Part& part : parts_) stage_if_worthwhile(part, part.arrays[i]);
    }
  }

  int64_t rows() const override { return rows_; }
  const std::vector<Column>& columns() const override { return columns_; }

  void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const override {
    const Part& part = part_of(row);
    row -= part.first_row;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].empty()) continue;
      const Array& array = part.arrays[i];
      const std::span<char> bytes = room_in(scratch, array.row_bytes());
      if (array.offset) {
        part.read_raw(*array.offset + row * array.row_bytes(), bytes);
      } else if (array.staged) {
        staged_.read(*array.staged, row, bytes);
      } else {
        part.read_by_library(array.name, {row, row + 1}, bytes);
      }
      array.type.decode(bytes, values[i]);
    }
  }

  std::string locate(int64_t row, size_t column) const override {
    const Part& part = part_of(row);
    return fmt::format("{}: dataset {:?}, row {}", part.path.string(), part.arrays[column].name, row - part.first_row);
  }

  std::string_view format() const override { return "HDF5"; }
  int64_t staged_bytes() const override { return staged_.staged_bytes(); }
  void expect(const Access& access) const override { staged_.expect(access); }

  int64_t resident_bytes() const override {
    return staged_.resident_bytes() +
           static_cast<int64_t>(std::min(parts_.size(), kMaxOpenFiles)) * kLibraryBytesPerFile;
  }

 private:
  struct Array : Hdf5File::Array {
    std::optional<size_t> staged;

    int64_t row_bytes() const { return shape.elements(1) * type.bytes; }
  };

  /// One file. The first few stay open, and the rest are opened for each read: under shuffling no cache does better.
  struct Part {
    fs::path path;
    int64_t first_row = 0;
    std::vector<Array> arrays;
    std::unique_ptr<InputFile> raw;
    std::unique_ptr<Hdf5File> library;

    void read_raw(int64_t offset, std::span<char> bytes) const {
      raw ? raw->read(offset, bytes) : InputFile(path, Use::data).read(offset, bytes);
    }
    void read_by_library(const std::string& name, Range range, std::span<char> bytes) const {
      library ? library->read(name, range, bytes) : Hdf5File(path).read(name, range, bytes);
    }
  };

  void add_part(const fs::path& path, const Opening& opening) {
    Part part{.path = path,
              .first_row = rows_,
              .raw = std::make_unique<InputFile>(path, Use::data),
              .library = std::make_unique<Hdf5File>(path)};
    for (const std::string& name : choose_datasets(*part.library, opening, path)) {
      const size_t column = part.arrays.size();
      const Shape shape = part.arrays.emplace_back(Array{part.library->describe(name)}).shape;
      const std::string where = fmt::format("{}: dataset {:?}", path.string(), name);
      const Shape sample = sample_shape(shape, where);
      if (parts_.empty()) {
        columns_.push_back(
            {.name = opening.inputs[column], .shape = sample, .type = part.arrays.back().type, .stored_name = name});
      }
      if (sample != columns_[column].shape) {
        throw InputError("{}: has samples of shape {}, but those in {} have {}", where, sample, parts_[0].path.string(),
                         columns_[column].shape);
      }
      if (const Array& first = part.arrays[0]; shape[0] != first.shape[0]) {
        throw InputError("{}: has {} rows, but dataset {:?} has {}", where, shape[0], first.name, first.shape[0]);
      }
    }
    rows_ += part.arrays[0].shape[0];

    const bool stays_open = parts_.size() < kMaxOpenFiles;
    if (!stays_open) part.raw.reset();
    if (!stays_open || std::ranges::all_of(part.arrays, [](const Array& array) { return array.offset.has_value(); }))
      part.library.reset();
    parts_.push_back(std::move(part));
  }

  void stage_if_worthwhile(const Part& part, Array& array) {
    const bool is_small = rows_ <= kSmallDataBytes / array.row_bytes();
    if (array.offset || (!is_small && array.chunk_rows <= kMaxDirectChunkRows)) return;
    array.staged = staged_.add({
        .first_row = part.first_row,
        .rows = array.shape[0],
        .row_bytes = array.row_bytes(),
        .block_rows = round_up(ceil_div(kMinBlockBytes, array.row_bytes()), array.chunk_rows),
        .unpack = [&part, &array](Range range,
                                  std::span<char> bytes) { part.read_by_library(array.name, range, bytes); },
    });
  }

  const Part& part_of(int64_t row) const {
    return *std::prev(std::ranges::upper_bound(parts_, row, {}, &Part::first_row));
  }

  std::vector<Part> parts_;
  std::vector<Column> columns_;
  int64_t rows_ = 0;
  StagedRows staged_;
};

}  // namespace

bool is_hdf5(const InputFile& file) { return Hdf5File::recognizes(file); }

std::unique_ptr<Source> open_hdf5(const Paths& shards, const Opening& opening) {
  return std::make_unique<Hdf5Source>(shards, opening);
}

}  // namespace convoy
