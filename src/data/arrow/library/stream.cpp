// Reads Arrow IPC streams that are in memory.

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include "data/arrow/library/library.h"

namespace convoy {

void read_stream(std::string_view bytes, const ChooseFields& choose, const TableFile::Visit& visit) {
  arrow::ipc::IpcReadOptions options;
  options.memory_pool = arrow::system_memory_pool();
  options.use_threads = false;
  const auto input = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes));
  const auto reader = checked(arrow::ipc::RecordBatchStreamReader::Open(input, options));

  std::vector<TableField> fields;
  fields.reserve(reader->schema()->num_fields());
  for (const auto& field : reader->schema()->fields()) fields.push_back(describe_field(*field));
  const std::vector<size_t> places = choose(fields);
  while (const auto batch = checked(reader->Next())) {
    check(batch->Validate());
    arrow::ArrayVector columns;
    columns.reserve(places.size());
    for (const size_t place : places) columns.push_back(batch->column(static_cast<int>(place)));
    visit_rows(columns, visit, [] {});
  }
}

}  // namespace convoy
