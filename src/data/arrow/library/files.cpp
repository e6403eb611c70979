// Reads Parquet and Arrow IPC files, a few megabytes at a time where the format allows.

#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "data/arrow/library/library.h"

namespace convoy {
namespace {

constexpr int64_t kMaxMemoryBytes = int64_t{4} << 30;
constexpr int64_t kMaxRows = int64_t{1} << 40;

/// A small file may claim to unpack to any size.
///
/// A thread of Arrow's may hold a reader, and with it buffers, after their table has gone. So the pool lives until its
/// owner and each of its buffers have let go.
class BoundedPool final : public arrow::ProxyMemoryPool {
 public:
  static std::shared_ptr<BoundedPool> make() {
    return {new BoundedPool, [](BoundedPool* pool) { pool->let_go(); }};
  }

  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    if (!has_room(size)) return refusal();
    ARROW_RETURN_NOT_OK(ProxyMemoryPool::Allocate(size, alignment, out));
    ++holders_;
    return arrow::Status::OK();
  }

  arrow::Status Reallocate(int64_t old_size, int64_t size, int64_t alignment, uint8_t** out) override {
    return has_room(size - old_size) ? ProxyMemoryPool::Reallocate(old_size, size, alignment, out) : refusal();
  }

  /// Large aligned buffers leave holes in the heap that later ones do not fit, and that would stay resident.
  void Free(uint8_t* buffer, int64_t size, int64_t alignment) override {
    constexpr int64_t kLargeBytes = 4 << 20;
    ProxyMemoryPool::Free(buffer, size, alignment);
    if (size >= kLargeBytes) arrow::system_memory_pool()->ReleaseUnused();
    let_go();
  }

 private:
  BoundedPool() : ProxyMemoryPool(arrow::system_memory_pool()) {}

  void let_go() {
    if (--holders_ == 0) delete this;
  }

  bool has_room(int64_t size) const { return size <= kMaxMemoryBytes - bytes_allocated(); }
  static arrow::Status refusal() {
    return arrow::Status::Invalid("a page or a batch is beyond the limit of 4 GiB; write smaller ones");
  }

  std::atomic<int64_t> holders_ = 1;
};

class ArrowTable : public StoredTable {
 public:
  const std::vector<TableField>& fields() const final { return fields_; }

  std::string metadata(const std::string& key) const final {
    return schema_->metadata() ? schema_->metadata()->Get(key).ValueOr("") : "";
  }

 protected:
  void take_schema(std::shared_ptr<arrow::Schema> schema) {
    schema_ = std::move(schema);
    for (const auto& field : schema_->fields()) fields_.push_back(describe_field(*field));
  }

  /// Arrow gives each field once, in the file's order.
  static std::vector<int> distinct(std::span<const int> places) {
    std::vector<int> sorted(places.begin(), places.end());
    std::ranges::sort(sorted);
    sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
    return sorted;
  }

  static arrow::ArrayVector columns_at(std::span<const int> places, const arrow::RecordBatch& batch) {
    check(batch.Validate());
    const std::vector<int> read = distinct(places);
    if (batch.num_columns() != std::ssize(read)) throw InputError("it has changed since it was opened");
    arrow::ArrayVector columns;
    for (const int place : places) columns.push_back(batch.column(std::ranges::find(read, place) - read.begin()));
    return columns;
  }

  static int64_t row_count(int64_t claimed) {
    if (claimed < 0 || claimed > kMaxRows) throw InputError("it claims a group of {} rows", claimed);
    return claimed;
  }

  /// Of so many rows, those between two fractions.
  static Range part_of(int64_t rows, double from, double to) {
    const auto row_at = [&](double fraction) {
      return static_cast<int64_t>(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(rows));
    };
    return {row_at(from), row_at(to)};
  }

  std::shared_ptr<BoundedPool> pool_ = BoundedPool::make();

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<TableField> fields_;
};

class ParquetTable final : public ArrowTable {
 public:
  explicit ParquetTable(InputFile file) {
    parquet::ReaderProperties properties(pool_.get());
    properties.enable_buffered_stream();  // Else a column's part of a row group is read at once.
    properties.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrow_properties(false);
    arrow_properties.set_pre_buffer(false);

    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(open_input(std::move(file)), properties));
    reader_ = checked(builder.memory_pool(pool_.get())->properties(arrow_properties)->Build());
    std::shared_ptr<arrow::Schema> schema;
    check(reader_->GetSchema(&schema));
    take_schema(schema);
  }

  TableSize measure(std::span<const int> places) override {
    constexpr int64_t kWorkingBytes = 64 << 20;
    TableSize size{.working_bytes = kWorkingBytes};
    const std::vector<int> leaves = leaves_of(places);
    for (int group = 0; group < reader_->num_row_groups(); ++group) {
      const Extent extent = extent_of(group, leaves);
      size.group_rows.push_back(extent.rows);
      size.unpacked_bytes += extent.bytes;
    }
    return size;
  }

  void scan(Range groups, std::span<const int> places, const Visit& visit) override {
    constexpr int64_t kMaxBatchRows = 256;
    for (auto group = static_cast<int>(groups.begin); group < groups.end; ++group) {
      const auto batches = open_group(group, places, kMaxBatchRows);
      while (const auto batch = next_of(*batches)) visit_rows(columns_at(places, *batch), visit, [] {});
    }
  }

  void scan_strips(double from, double to, std::span<const int> places, const VisitStrips& visit) override {
    const std::vector<int64_t> group_rows = measure(places).group_rows;
    const Range wanted = part_of(std::reduce(group_rows.begin(), group_rows.end()), from, to);
    int64_t first = 0;
    for (int group = 0; group < std::ssize(group_rows) && first < wanted.end; first += group_rows[group++]) {
      if (first + group_rows[group] <= wanted.begin) continue;
      const auto batches = open_group(group, places, kStripRows);
      for (int64_t row = first; row < std::min(wanted.end, first + group_rows[group]);) {
        const auto batch = next_of(*batches);
        if (!batch) throw InputError("a row group has fewer rows than it claims");
        visit_strips(columns_at(places, *batch), {wanted.begin - row, wanted.end - row}, visit);
        row += batch->num_rows();
      }
    }
  }

 private:
  struct Extent {
    int64_t rows = 0;
    int64_t values = 0;
    int64_t bytes = 0;
  };

  std::unique_ptr<arrow::RecordBatchReader> open_group(int group, std::span<const int> places, int64_t max_batch_rows) {
    constexpr int64_t kBatchBytes = 4 << 20;
    constexpr int64_t kBytesPerValue = 16;  // With its levels, once decoded.
    const std::vector<int> leaves = leaves_of(places);
    const Extent extent = extent_of(group, leaves);
    const int64_t row_bytes = 1 + (extent.bytes + extent.values * kBytesPerValue) / std::max<int64_t>(1, extent.rows);
    reader_->set_batch_size(std::clamp<int64_t>(kBatchBytes / row_bytes, 1, max_batch_rows));
    return checked(reader_->GetRecordBatchReader({group}, leaves));
  }

  static std::shared_ptr<arrow::RecordBatch> next_of(arrow::RecordBatchReader& batches) {
    try {
      return checked(batches.Next());
    } catch (const parquet::ParquetStatusException& error) {
      rethrow_from_input(error.status());
      throw InputError("Arrow says: {}", error.what());
    } catch (const parquet::ParquetException& error) {
      throw InputError("Arrow says: {}", error.what());
    }
  }

  Extent extent_of(int group, const std::vector<int>& leaves) const try {
    const auto stored = reader_->parquet_reader()->metadata()->RowGroup(group);
    Extent extent{.rows = row_count(stored->num_rows())};
    for (const int leaf : leaves) {
      const auto chunk = stored->ColumnChunk(leaf);
      const int64_t values = std::clamp<int64_t>(chunk->num_values(), 0, kMaxRows);
      extent.values += values;
      extent.bytes += std::clamp(chunk->total_uncompressed_size(), values, kMaxRows);
    }
    return extent;
  } catch (const parquet::ParquetException& error) {
    throw InputError("Arrow says: {}", error.what());
  }

  /// Parquet's columns, of which a nested field has several.
  std::vector<int> leaves_of(std::span<const int> places) const {
    std::vector<int> leaves;
    for (const int place : distinct(places)) add_leaves(reader_->manifest().schema_fields.at(place), leaves);
    return leaves;
  }

  static void add_leaves(const parquet::arrow::SchemaField& field,
                         std::vector<int>& leaves) {  // NOLINT(misc-no-recursion)
    if (field.is_leaf()) leaves.push_back(field.column_index);
    for (const auto& child : field.children) add_leaves(child, leaves);
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
};

/// Arrow reads no less than a record batch, which may be the whole table. So the file is mapped while it is scanned,
/// and its pages are let go as they are passed. A far file cannot be, and its batches are read whole.
class IpcTable final : public ArrowTable {
 public:
  IpcTable(InputFile file, bool is_stream) : is_stream_(is_stream) {
    if (file.is_direct()) {
      file_ = checked(arrow::io::MemoryMappedFile::Open(file.path(), arrow::io::FileMode::READ));
      mapping_ = checked(file_->ReadAt(0, checked(file_->GetSize())));
    } else {
      file_ = open_input(std::move(file));
    }
    take_schema(is_stream ? open_stream({})->schema() : open_file()->schema());
  }

  /// A stream has no index, so it is one group.
  TableSize measure(std::span<const int> places) override {
    TableSize size;
    const int64_t groups = is_stream_ ? 1 : open_file()->num_record_batches();
    for_each_batch({0, groups}, places, [&](const arrow::RecordBatch& batch) {
      if (!is_stream_ || size.group_rows.empty()) size.group_rows.push_back(0);
      size.group_rows.back() = row_count(size.group_rows.back() + row_count(batch.num_rows()));
      size.unpacked_bytes += arrow::util::TotalBufferSize(batch);
      release_pages();
    });
    size.working_bytes = pool_->max_memory();
    return size;
  }

  void scan(Range groups, std::span<const int> places, const Visit& visit) override {
    for_each_batch(groups, places, [&](const arrow::RecordBatch& batch) {
      visit_rows(columns_at(places, batch), visit, [this] { release_pages(); });
    });
  }

  /// A file does not tell the length of a batch until that is read, so each counts as an equal part of the way.
  void scan_strips(double from, double to, std::span<const int> places, const VisitStrips& visit) override {
    const VisitStrips visit_and_release = [&](int64_t rows, std::span<const TableStrip> strips) {
      visit(rows, strips);
      release_pages();
    };
    if (is_stream_) {
      const std::vector<int64_t> rows = measure(places).group_rows;
      Range wanted = part_of(rows.empty() ? 0 : rows[0], from, to);
      return for_each_batch({}, places, [&](const arrow::RecordBatch& batch) {
        visit_strips(columns_at(places, batch), wanted, visit_and_release);
        wanted = {wanted.begin - batch.num_rows(), wanted.end - batch.num_rows()};
      });
    }
    const int64_t batches = open_file()->num_record_batches();
    from *= static_cast<double>(batches);
    to *= static_cast<double>(batches);
    double index = std::floor(from);
    const Range groups{static_cast<int64_t>(index), static_cast<int64_t>(std::ceil(to))};
    for_each_batch(groups, places, [&](const arrow::RecordBatch& batch) {
      visit_strips(columns_at(places, batch), part_of(batch.num_rows(), from - index, to - index), visit_and_release);
      ++index;
    });
  }

 private:
  arrow::ipc::IpcReadOptions options_for(std::span<const int> places) {
    arrow::ipc::IpcReadOptions options;
    options.memory_pool = pool_.get();
    options.included_fields = distinct(places);
    options.use_threads = false;
    return options;
  }

  std::shared_ptr<arrow::RecordBatchReader> open_stream(std::span<const int> places) {
    check(file_->Seek(0));
    return checked(arrow::ipc::RecordBatchStreamReader::Open(file_, options_for(places)));
  }

  std::shared_ptr<arrow::ipc::RecordBatchFileReader> open_file() {
    return checked(arrow::ipc::RecordBatchFileReader::Open(file_, options_for({})));
  }

  void for_each_batch(Range groups, std::span<const int> places,
                      const std::function<void(const arrow::RecordBatch&)>& take) {
    if (is_stream_) {
      const auto reader = open_stream(places);
      while (const auto batch = checked(reader->Next())) take(*batch);
      return;
    }
    // Asked for some of the fields, the reader of files would copy them out of the mapping.
    const auto reader = open_file();
    if (groups.end > reader->num_record_batches()) throw InputError("it has changed since it was opened");
    for (auto group = static_cast<int>(groups.begin); group < groups.end; ++group) {
      take(*checked(checked(reader->ReadRecordBatch(group))->SelectColumns(distinct(places))));
    }
  }

  void release_pages() const {
    if (mapping_) ::madvise(const_cast<uint8_t*>(mapping_->data()), mapping_->size(), MADV_DONTNEED);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<arrow::Buffer> mapping_;
  bool is_stream_;
};

std::unique_ptr<StoredTable> open(InputFile file, TableFormat format) {
  if (format == TableFormat::parquet) return std::make_unique<ParquetTable>(std::move(file));
  return std::make_unique<IpcTable>(std::move(file), format == TableFormat::ipc_stream);
}

}  // namespace
}  // namespace convoy

const convoy::ArrowModule* convoy_arrow_module() {
  static constexpr convoy::ArrowModule kModule{convoy::open, convoy::open_writer, convoy::read_stream,
                                               convoy::write_stream, convoy::decompress};
  return &kModule;
}
