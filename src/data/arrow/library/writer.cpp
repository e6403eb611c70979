#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/extension/fixed_shape_tensor.h>
#include <arrow/io/interfaces.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>

#include "data/arrow/library/library.h"
#include "storage/atomic_file.h"

namespace convoy {
namespace {

using Type = TableColumn::Type;

/// Small enough that readers need little memory, and that there is work for many of them.
constexpr int64_t kRowGroupBytes = 16 << 20;
/// A page ends only after a multiple of so many values, which may be whole images.
constexpr int64_t kValuesPerWrite = 16;

class Sink final : public arrow::io::OutputStream {
 public:
  explicit Sink(const std::filesystem::path& path) : file_(path) {}

  arrow::Status Write(const void* bytes, int64_t count) override {
    pending_.append(static_cast<const char*>(bytes), count);
    size_ += count;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  /// Arrow never calls this, so no exception has to pass through it.
  void drain() {
    file_.append(pending_);
    pending_.clear();
  }
  void commit() {
    drain();
    file_.commit();
  }

 private:
  AtomicFile file_;
  std::string pending_;
  int64_t size_ = 0;
};

std::shared_ptr<arrow::DataType> element_type(Type type) {
  const std::array types{arrow::utf8(),  arrow::binary(), arrow::uint8(),
                         arrow::int16(), arrow::int64(),  arrow::float32()};
  return types.at(static_cast<size_t>(type));
}

std::shared_ptr<arrow::DataType> type_of(const TableColumn& column) {
  std::shared_ptr<arrow::DataType> element = element_type(column.type);
  if (column.shape.rank() == 0) return element;
  if (column.shape.rank() == 1) return arrow::fixed_size_list(element, static_cast<int32_t>(column.shape[0]));
  return arrow::extension::fixed_shape_tensor(element, column.shape.dims());
}

template <typename Builder, typename Number>
int64_t add_as(arrow::ArrayBuilder& builder, std::span<const Number> numbers) {
  check<RunError>(builder.Reserve(std::ssize(numbers)));
  for (const Number number : numbers) {
    static_cast<Builder&>(builder).UnsafeAppend(static_cast<typename Builder::value_type>(number));
  }
  return numbers.size() * sizeof(typename Builder::value_type);
}

/// These return how many bytes they added.
template <typename Number>
int64_t add(arrow::ArrayBuilder& builder, Type type, std::span<const Number> numbers) {
  if (type == Type::uint8) return add_as<arrow::UInt8Builder>(builder, numbers);
  if (type == Type::int16) return add_as<arrow::Int16Builder>(builder, numbers);
  if (type == Type::int64) return add_as<arrow::Int64Builder>(builder, numbers);
  if (type == Type::float32) return add_as<arrow::FloatBuilder>(builder, numbers);
  throw std::logic_error("numbers were given for a column of strings");
}

int64_t add(arrow::ArrayBuilder& builder, Type type, std::span<const std::string> strings) {
  if (type != Type::text && type != Type::bytes) throw std::logic_error("strings were given for a column of numbers");
  int64_t bytes = 0;
  for (const std::string& string : strings) {
    check<RunError>(static_cast<arrow::BinaryBuilder&>(builder).Append(string));
    bytes += std::ssize(string) + int64_t{sizeof(int32_t)};
  }
  return bytes;
}

/// Divides the values that were added into rows.
std::shared_ptr<arrow::Array> finish(arrow::ArrayBuilder& builder, const TableColumn& column, int64_t rows) {
  std::shared_ptr<arrow::Array> array = checked<RunError>(builder.Finish());
  const Shape& shape = column.shape;
  if (array->length() != rows * shape.elements()) throw std::logic_error("a column has too few or too many values");
  if (shape.rank() > 0) {
    array = checked<RunError>(arrow::FixedSizeListArray::FromArrays(array, static_cast<int32_t>(shape.elements())));
  }
  return shape.rank() > 1 ? arrow::ExtensionType::WrapArray(type_of(column), array) : array;
}

class ParquetWriter final : public TableWriter {
 public:
  ParquetWriter(const std::filesystem::path& path, std::vector<TableColumn> columns,
                const std::map<std::string, std::string>& metadata)
      : columns_(std::move(columns)), sink_(std::make_shared<Sink>(path)) {
    arrow::FieldVector fields;
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(pool_)->compression(parquet::Compression::SNAPPY)->enable_page_checksum();
    for (const TableColumn& column : columns_) {
      fields.push_back(arrow::field(column.name, type_of(column)));
      builders_.push_back(checked<RunError>(arrow::MakeBuilder(element_type(column.type), pool_)));
      if (column.type != Type::bytes) continue;
      properties.compression(column.name, parquet::Compression::UNCOMPRESSED)->write_batch_size(kValuesPerWrite);
      properties.disable_dictionary(column.name)->disable_statistics(column.name);
    }
    const auto pairs = std::make_shared<arrow::KeyValueMetadata>();
    for (const auto& [key, value] : metadata) pairs->Append(key, value);
    schema_ = arrow::schema(fields, pairs);
    writer_ = checked<RunError>(parquet::arrow::FileWriter::Open(
        *schema_, pool_, sink_, properties.build(), parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  }

  void append(int64_t rows, std::span<const TableValues> columns) override {
    for (size_t i = 0; i < columns_.size(); ++i) {
      bytes_ += std::visit([&](auto values) { return add(*builders_[i], columns_[i].type, values); }, columns[i]);
    }
    rows_ += rows;
    if (bytes_ >= kRowGroupBytes) write_group();
  }

  void commit() override {
    if (rows_ > 0) write_group();
    check<RunError>(writer_->Close());
    sink_->commit();
  }

 private:
  void write_group() {
    check<RunError>(writer_->NewRowGroup());
    for (size_t i = 0; i < columns_.size(); ++i) {
      check<RunError>(writer_->WriteColumnChunk(*finish(*builders_[i], columns_[i], rows_)));
      sink_->drain();
    }
    rows_ = bytes_ = 0;
  }

  arrow::MemoryPool* pool_ = arrow::system_memory_pool();
  std::vector<TableColumn> columns_;
  std::shared_ptr<Sink> sink_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<TableWriter> open_writer(const std::filesystem::path& path, const std::vector<TableColumn>& columns,
                                         const std::map<std::string, std::string>& metadata) {
  return std::make_unique<ParquetWriter>(path, columns, metadata);
}

std::string write_stream(const std::vector<TableColumn>& columns, int64_t rows, std::span<const TableValues> values) {
  arrow::MemoryPool* pool = arrow::system_memory_pool();
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto builder = checked<RunError>(arrow::MakeBuilder(element_type(columns[i].type), pool));
    std::visit([&](auto column) { add(*builder, columns[i].type, column); }, values[i]);
    fields.push_back(arrow::field(columns[i].name, type_of(columns[i])));
    arrays.push_back(finish(*builder, columns[i], rows));
  }
  const auto batch = arrow::RecordBatch::Make(arrow::schema(fields), rows, arrays);
  const auto sink = checked<RunError>(arrow::io::BufferOutputStream::Create(0, pool));
  const auto writer = checked<RunError>(arrow::ipc::MakeStreamWriter(sink, batch->schema()));
  check<RunError>(writer->WriteRecordBatch(*batch));
  check<RunError>(writer->Close());
  return checked<RunError>(sink->Finish())->ToString();
}

}  // namespace convoy
