#include <fmt/ranges.h>

#include <bit>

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
  /// Of version 1.0, and of one length for any number of rows.
  std::string header() const {
    constexpr std::string_view kMagic("\x93NUMPY\1\0", 8);
    constexpr int64_t kAlignment = 64;
    constexpr int64_t kMaxDigits = 19;
    constexpr int64_t kFixedBytes = kMagic.size() + sizeof(uint16_t);
    const std::string fields =
        fmt::format("{{'descr': '{}f4', 'fortran_order': False, 'shape': ({}, {})}}",
                    std::endian::native == std::endian::little ? '<' : '>', rows_, fmt::join(row_.dims(), ", "));
    const int64_t spare_digits = kMaxDigits - std::ssize(std::to_string(rows_));
    const int64_t length = round_up(kFixedBytes + std::ssize(fields) + spare_digits + 1, kAlignment) - kFixedBytes;
    return fmt::format("{}{}{}{:{}}\n", kMagic, static_cast<char>(length & 0xff), static_cast<char>(length >> 8),
                       fields, length - 1);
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
