#include "data/prepare/convert.h"

#include <cmath>

#include "data/sources/json_labels.h"
#include "data/writers/writers.h"
#include "storage/atomic_file.h"
#include "storage/atomic_folder.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/text.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

using Type = TableColumn::Type;

/// The narrowest that holds what the source gives.
Type type_for(const Source::Column& column) {
  using enum NumberType::Kind;
  const auto [kind, bytes, order] = column.type;
  if (column.holds_images) return Type::bytes;
  if (kind == real || kind == bfloat) return Type::float32;
  if (column.shape.rank() == 0) return Type::int64;
  if (column.holds_tags || (kind == unsigned_integer && bytes == 1)) return Type::uint8;
  return kind == signed_integer && bytes <= 2 ? Type::int16 : Type::float32;
}

std::vector<TableColumn> table_columns(const Source& source) {
  std::vector<TableColumn> columns{{"id", Type::text}};
  for (const Source::Column& column : source.columns()) {
    const bool is_sample = columns.size() == 1;
    const char* name = column.holds_images ? (is_sample ? "image" : "mask") : (is_sample ? "data" : "label");
    columns.push_back({name, type_for(column), column.shape});
  }
  return columns;
}

struct Row {
  std::string id;
  std::vector<std::string> files;  ///< For each column, if it holds images.
  std::vector<std::vector<float>> values;
};

/// Only the two narrow types can fail to hold a value that is exact.
bool fits_in(Type type, float value) {
  const bool is_whole = value == std::trunc(value);
  if (type == Type::uint8) return is_whole && value >= 0 && value <= UINT8_MAX;
  if (type == Type::int16) return is_whole && value >= INT16_MIN && value <= INT16_MAX;
  return true;
}

/// Sources give floats, which hold no larger whole numbers exactly. And some formats tell only their first row's type.
void expect_exact(const RowReader& reader, int64_t row, size_t column) {
  constexpr float kLimit = 1 << 24;
  const Source::Column& stored = reader.source.columns()[column];
  if (stored.type.kind == NumberType::Kind::real || stored.type.kind == NumberType::Kind::bfloat) return;
  const Type type = type_for(stored);
  for (const float value : reader.values[column]) {
    const bool is_exact = std::abs(value) < kLimit && (type != Type::int64 || value == std::trunc(value));
    if (!is_exact) {
      throw InputError("{}: {} is not a whole number below 2^24, and would be rounded",
                       reader.source.locate(row, column), value);
    }
    if (!fits_in(type, value)) {
      throw InputError("{}: {} does not fit the type of the first sample; all must be of one type",
                       reader.source.locate(row, column), value);
    }
  }
}

Row read_row(RowReader& reader, int64_t row, NewSize size) {
  const std::vector<Source::Column>& columns = reader.source.columns();
  Row result{escape_non_utf8(reader.source.id(row)), std::vector<std::string>(columns.size()), reader.values};
  for (size_t i = 0; i < columns.size(); ++i) {
    expect_exact(reader, row, i);
    if (!columns[i].holds_images) continue;
    result.files[i] = reader.with_image(row, i, [&](std::string_view file) {
      if (size) return columns[i].holds_masks ? resize_mask(file, size) : resize_image(file, size, reader);
      verify_image(file, reader);
      return std::string(file);
    });
  }
  return result;
}

/// Returns the size of the file.
int64_t write_shard(const fs::path& path, const Source& source, Pass& pass, Range rows, NewSize size) {
  std::map<std::string, std::string> metadata;
  if (const auto& classes = source.columns().back().classes; !classes.empty()) {
    metadata.emplace(kClassesKey, encode_classes(classes));
  }
  const std::vector<TableColumn> columns = table_columns(source);
  const std::unique_ptr<TableWriter> writer = path.extension() == ".tar"
                                                  ? open_tar_writer(path, columns, metadata, rows.begin)
                                                  : open_parquet_writer(path, columns, metadata);
  pass.run(
      rows, [&](RowReader& reader, int64_t row) { return read_row(reader, row, size); },
      [&](int64_t /*row*/, const Row& row) {
        std::vector<TableValues> values{std::span(&row.id, 1)};
        for (size_t i = 0; i < row.files.size(); ++i) {
          values.push_back(row.files[i].empty() ? TableValues(std::span(row.values[i])) : std::span(&row.files[i], 1));
        }
        writer->append(1, values);
      });
  writer->commit();
  return InputFile(path).size();
}

void expect_possible(const Source& source, const Conversion& conversion, const fs::path& output) {
  if (output.extension() != ".parquet" && output.extension() != ".tar") {
    throw InputError("--output {}: must end in .parquet or .tar", output.string());
  }
  if (is_there(output)) {
    throw InputError("--output {}: exists; remove it, or choose another name", output.string());
  }
  if (conversion.shards.value_or(1) > source.rows()) {
    throw InputError("--shards is {}, but there are only {} samples", *conversion.shards, source.rows());
  }
  const Source::Column& label = source.columns().back();
  if (conversion.size && (!source.columns()[0].holds_images || label.shape.rank() > 1)) {
    throw InputError("only JPEG and PNG images can be resized, and these data have arrays");
  }
  probe_writable(folders_above(output).at(0));
}

}  // namespace

Converted convert(const Source& source, const Conversion& conversion, const PassOptions& options) {
  const fs::path output = conversion.output.has_filename() ? conversion.output : conversion.output.parent_path();
  expect_possible(source, conversion, output);
  for (const Source::Column& column : source.columns()) {
    if (column.type.kind != NumberType::Kind::real || column.type.bytes <= 4) continue;
    options.notify(
        fmt::format("the 64-bit floats of {:?} are rounded to 32 bits, as they are for training", column.name));
  }
  if (output.has_parent_path()) create_folder(output.parent_path());

  Pass pass(source, options);
  int64_t bytes = 0;
  if (conversion.shards) {
    AtomicFolder folder(output);
    for (int64_t shard = 0; shard < *conversion.shards; ++shard) {
      const fs::path path = folder.temporary() / fmt::format("part-{:05}{}", shard, output.extension().string());
      bytes += write_shard(path, source, pass, share_of(source.rows(), shard, *conversion.shards), conversion.size);
    }
    folder.commit();
  } else {
    bytes = write_shard(output, source, pass, {0, source.rows()}, conversion.size);
  }
  return {.samples = source.rows() - pass.skipped(), .skipped = pass.skipped(), .bytes = bytes};
}

}  // namespace convoy
