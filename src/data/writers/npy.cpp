#include "data/sources/npy_header.h"
#include "data/writers/writers.h"
#include "storage/atomic_file.h"
#include "storage/checksum.h"

namespace convoy {
namespace {

class NpyWriter final : public TableWriter {
 public:
  NpyWriter(const std::filesystem::path& path, Shape row) : file_(path), row_(std::move(row)) {
    file_.append(header());
  }

  void append(int64_t rows, std::span<const TableValues> columns) override {
    file_.append(bytes_of(std::get<std::span<const float>>(columns.front())));
    rows_ += rows;
  }

  void commit() override {
    file_.overwrite(0, header());
    file_.commit();
  }

 private:
  /// Of one length for any number of rows.
  std::string header() const {
    constexpr int64_t kMaxDigits = 19;
    return NpyHeader{.shape = Shape{rows_} + row_}.encode(kMaxDigits - std::ssize(std::to_string(rows_)));
  }

  AtomicFile file_;
  Shape row_;
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<TableWriter> open_npy_writer(const std::filesystem::path& path, const Shape& row) {
  return std::make_unique<NpyWriter>(path, row);
}

}  // namespace convoy
