// Parquet and Arrow IPC files. Arrow reads a run of row groups from its front, and its rows are staged as records.

#include <algorithm>
#include <cstring>
#include <set>

#include "data/arrow/module.h"
#include "data/sources/column_choice.h"
#include "data/sources/data_frame.h"
#include "data/sources/json_labels.h"
#include "data/sources/record_source.h"
#include "data/sources/staged_records.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

/// Each block opens its file anew, and parses a footer that grows with the row groups.
constexpr int64_t kMaxBlocksPerFile = 64;
/// A longer list of integers is taken for an array.
constexpr int64_t kMaxTagsInRow = 1 << 10;

std::unique_ptr<TableFile> open_file(const fs::path& path) {
  InputFile file(path, Use::data);
  const std::optional<TableFormat> format = table_format_of(file);
  if (!format) throw InputError("{}: is not a Parquet or Arrow file as the other shards are", path.string());
  return in_context(path.native(), [&] { return arrow_module().open(std::move(file), *format); });
}

// A record is its cells. A cell is its problem, its path, its extents and its parts; each string and each list has its
// length before it.

void put(std::string& record, int64_t number) { record.append(reinterpret_cast<const char*>(&number), sizeof number); }

void put(std::string& record, std::string_view text) {
  put(record, std::ssize(text));
  record += text;
}

void put(std::string& record, const TableCell& cell) {
  put(record, cell.problem);
  put(record, cell.path);
  put(record, std::ssize(cell.dims));
  for (const int64_t extent : cell.dims) put(record, extent);
  put(record, std::ssize(cell.parts));
  for (const std::string_view part : cell.parts) put(record, part);
}

TableCell cell_in(std::string_view record, size_t index) {
  const auto take = [&](size_t count) { return std::exchange(record, record.substr(count)).substr(0, count); };
  const auto take_number = [&] {
    int64_t number = 0;
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  };
  TableCell cell;
  for (size_t i = 0; i <= index; ++i) {
    cell.problem = take(take_number());
    cell.path = take(take_number());
    cell.dims.resize(take_number());
    for (int64_t& extent : cell.dims) extent = take_number();
    cell.parts.resize(take_number());
    for (std::string_view& part : cell.parts) part = take(take_number());
  }
  return cell;
}

/// Exactly, as a float would not be.
std::string integer_text(std::string_view bytes, NumberType type) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  const int64_t unused = 64 - 8 * type.bytes;
  if (type.kind == NumberType::Kind::unsigned_integer) return std::to_string(bits);
  return std::to_string(static_cast<int64_t>(bits << unused) >> unused);
}

std::vector<std::string> integer_texts(std::string_view bytes, NumberType type) {
  std::vector<std::string> texts(bytes.size() / type.bytes);
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = integer_text(bytes.substr(i * type.bytes, type.bytes), type);
  return texts;
}

class TableSource final : public RecordSource {
 public:
  TableSource(const Paths& shards, const Opening& opening) : frame_(opening) {
    const std::unique_ptr<TableFile> first = open(shards[0]);
    format_ = table_format_of(InputFile(shards[0], Use::data)) == TableFormat::parquet ? "Parquet" : "Arrow";
    choose_fields(*first, frame_.with_picks(opening));
    for (const fs::path& path : shards) add_shard(path);
    if (rows_ == 0) throw InputError("{}: has no samples", opening.uri);
    for (size_t i = 0; i < classes_.size(); ++i) {
      if (i > 0 && classes_[i].names.empty() && lists_numbers_of_tags(i)) {
        classes_[i].named_by_number = true;
        opening.notify(fmt::format("{}: the lists of column {:?} differ in length, so they are read as tags",
                                   opening.uri, fields_[i].name));
      }
      add_column(opening, fields_[i].name, classes_[i].names);
    }
  }

  int64_t rows() const override { return rows_; }
  std::string_view format() const override { return format_; }
  int64_t resident_bytes() const override { return rows_ * StagedRecords::kIndexBytesPerRow + working_bytes_; }
  int64_t staged_bytes() const override { return staged_bytes_; }
  void expect(const Access& access) const override { staged_.expect(access); }

  std::string locate(int64_t row, size_t column) const override {
    const Shard& shard = *std::prev(std::ranges::upper_bound(shards_, row, {}, &Shard::first_row));
    return fmt::format("{}: row {}, column {:?}", shard.path, row - shard.first_row, fields_[column].name);
  }

  /// From the id column, else from the path that Hugging Face keeps with an image.
  std::string id(int64_t row) const override {
    const bool has_id = fields_.size() > classes_.size();
    if (!has_id && fields_[0].kind != TableField::Kind::file) return Source::id(row);
    std::string scratch;
    const TableCell cell =
        cell_in(in_context(locate(row, 0), [&] { return record(row, scratch); }), has_id ? classes_.size() : 0);
    if (!has_id || !cell.problem.empty()) return cell.path.empty() ? Source::id(row) : std::string(cell.path);
    const TableField& field = fields_.back();
    return field.kind == TableField::Kind::text ? std::string(cell.parts[0]) : integer_text(cell.parts[0], field.type);
  }

 private:
  struct Shard {
    std::string path;
    int64_t first_row = 0;
    std::vector<int> places;  ///< Of `fields_` among the file's.
    int64_t groups = 0;
  };

  struct Classes {
    std::vector<std::string> names;
    bool by_number = false;        ///< Whether a list holds the numbers of its tags, rather than a 0 or 1 for each.
    bool named_by_number = false;  ///< Whether those numbers are all the names that there are.
  };

  std::unique_ptr<TableFile> open(const fs::path& path) const { return frame_.view(open_file(path), path); }

  void choose_fields(const TableFile& file, const Opening& opening) {
    const std::vector<StoredColumn> stored = stored_columns(file.fields());
    for (const size_t chosen : choose_columns(stored, opening)) {
      const TableField& field = fields_.emplace_back(file.fields()[chosen]);
      in_context(fmt::format("{}: column {:?}", opening.uri, field.name), [&] {
        if (field.kind == TableField::Kind::other) {
          throw InputError("its type {} is not one of images, numbers, names or lists of those", field.description);
        }
        classes_.push_back(classes_of(file, field));
      });
    }
    if (const std::optional<size_t> id = find_id_column(stored)) {
      const TableField& field = file.fields()[*id];
      const bool is_integer = field.kind == TableField::Kind::numbers && field.type.kind != NumberType::Kind::real;
      if (!field.is_list && (is_integer || field.kind == TableField::Kind::text)) fields_.push_back(field);
    }
  }

  static Classes classes_of(const TableFile& file, const TableField& field) {
    if (field.kind != TableField::Kind::numbers) return {};
    if (const std::string own = file.metadata(std::string(kClassesKey)); !own.empty() && field.name == "label") {
      return {decode_classes(own)};
    }
    const std::string features = file.metadata("huggingface");
    return features.empty() ? Classes{} : Classes{hugging_face_classes(features, field.name), true};
  }

  /// Whether the first rows are lists of integers that differ in length. Those of only 0 and 1 are taken for damaged.
  bool lists_numbers_of_tags(size_t column) const {
    const TableField& field = fields_[column];
    if (!field.is_list || field.kind != TableField::Kind::numbers || field.type.kind == NumberType::Kind::real) {
      return false;
    }
    std::set<size_t> lengths;
    bool binary = true;
    std::string scratch;
    for (int64_t row = 0; row < std::min(rows_, kProbedRows); ++row) {
      TableCell cell;
      try {
        cell = cell_in(record(row, scratch), column);
      } catch (const InputError&) {
        continue;  // Whoever reads the row hears of it.
      }
      if (!cell.problem.empty()) continue;
      if (cell.dims.size() != 1 || cell.dims[0] > kMaxTagsInRow) return false;
      const std::vector<std::string> numbers = integer_texts(cell.parts[0], field.type);
      lengths.insert(numbers.size());
      binary &= std::ranges::all_of(numbers, [](const std::string& number) { return number == "0" || number == "1"; });
    }
    return lengths.size() > 1 && !binary;
  }

  void add_shard(const fs::path& path) {
    const std::unique_ptr<TableFile> file = open(path);
    Shard shard{.path = path, .first_row = rows_};
    for (const TableField& field : fields_) {
      const auto found = std::ranges::find(file->fields(), field.name, &TableField::name);
      if (found == file->fields().end() || !found->is_like(field)) {
        throw InputError("{}: has no column {:?} of type {}, as the first shard does", shard.path, field.name,
                         field.description);
      }
      const size_t column = shard.places.size();
      if (column < classes_.size() && classes_of(*file, field).names != classes_[column].names) {
        throw InputError("{}: has other classes than the first shard", shard.path);
      }
      shard.places.push_back(static_cast<int>(found - file->fields().begin()));
    }

    const TableSize size = in_context(shard.path, [&] { return file->measure(shard.places); });
    shard.groups = std::ssize(size.group_rows);
    const int64_t blocks = std::min(shard.groups, kMaxBlocksPerFile);
    for (int64_t block = 0; block < blocks; ++block) {
      const Range groups = share_of(shard.groups, block, blocks);
      const int64_t first_row = rows_;
      for (int64_t group = groups.begin; group < groups.end; ++group) rows_ += size.group_rows[group];
      staged_.add({first_row, rows_}, [this, index = shards_.size(), groups](const StagedRecords::Take& take) {
        unpack(shards_[index], groups, take);
      });
    }
    staged_bytes_ += size.unpacked_bytes;
    working_bytes_ = std::max(working_bytes_, size.working_bytes);
    shards_.push_back(std::move(shard));
  }

  void unpack(const Shard& shard, Range groups, const StagedRecords::Take& take) const {
    std::string record;
    open(shard.path)->scan(groups, shard.places, [&](std::span<const TableCell> cells) {
      record.clear();
      for (const TableCell& cell : cells) put(record, cell);
      take(record);
    });
  }

  std::string_view record(int64_t row, std::string& scratch) const override { return staged_.read(row, scratch); }
  Cell cell(std::string_view record, size_t column) const override { return convert(cell_in(record, column), column); }

  /// Reads no other column.
  void scan_column(size_t column, const std::function<void(const Cell&)>& take) const override {
    for (const Shard& shard : shards_) {
      const std::unique_ptr<TableFile> file = open(shard.path);
      in_context(shard.path, [&] {
        file->scan({0, shard.groups}, {&shard.places[column], 1}, [&](std::span<const TableCell> cells) {
          if (cells[0].problem.empty()) take(convert(cells[0], column));
        });
      });
    }
  }

  Cell convert(const TableCell& cell, size_t column) const {
    if (!cell.problem.empty()) throw InputError("{}", cell.problem);
    const TableField& field = fields_[column];
    if (field.kind == TableField::Kind::file) return cell_of_file(cell.parts[0]);
    if (field.kind == TableField::Kind::text) return LabelNames{{cell.parts.begin(), cell.parts.end()}, field.is_list};

    const auto& [names, by_number, named_by_number] = classes_[column];
    if (named_by_number) return LabelNames{integer_texts(cell.parts[0], field.type), true};
    StoredArray array{.shape = Shape(cell.dims), .type = field.type, .bytes = cell.parts[0]};
    if (!field.is_list || names.empty() || !by_number) return array;
    std::vector<float> numbers(array.shape.elements());
    array.type.decode(array.bytes, numbers);
    LabelNames tags{.is_list = true};
    for (const float number : numbers) {
      if (!(number >= 0 && number < static_cast<float>(names.size()))) throw InputError("there is no tag {}", number);
      tags.names.push_back(names[static_cast<size_t>(number)]);
    }
    return tags;
  }

  DataFrame frame_;
  std::string_view format_;
  std::vector<TableField> fields_;  ///< One for each column, and then the id if there is one.
  std::vector<Classes> classes_;    ///< One for each column.
  std::vector<Shard> shards_;
  StagedRecords staged_;
  int64_t rows_ = 0;
  int64_t staged_bytes_ = 0;
  int64_t working_bytes_ = 0;
};

}  // namespace

bool is_table(const InputFile& file) { return table_format_of(file).has_value(); }

std::unique_ptr<Source> open_table(const Paths& shards, const Opening& opening) {
  return std::make_unique<TableSource>(shards, opening);
}

}  // namespace convoy
