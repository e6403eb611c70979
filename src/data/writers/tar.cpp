#include <fmt/format.h>

#include "data/images/image.h"
#include "data/sources/npy_header.h"
#include "data/sources/tar_file.h"
#include "data/writers/writers.h"
#include "storage/atomic_file.h"

namespace convoy {
namespace {

using Type = TableColumn::Type;

constexpr size_t kWriteBytes = 1 << 20;

template <typename Stored, typename Number>
std::string npy_of(const Shape& shape, std::span<const Number> numbers) {
  using enum NumberType::Kind;
  const auto kind = std::is_floating_point_v<Stored> ? real
                    : std::is_signed_v<Stored>       ? signed_integer
                                                     : unsigned_integer;
  const std::vector<Stored> stored(numbers.begin(), numbers.end());
  return NpyHeader{.type = {kind, sizeof(Stored)}, .shape = shape}.encode().append(
      reinterpret_cast<const char*>(stored.data()), stored.size() * sizeof(Stored));
}

class TarWriter final : public TableWriter {
 public:
  TarWriter(const std::filesystem::path& path, std::vector<TableColumn> columns,
            const std::map<std::string, std::string>& metadata, int64_t first_key)
      : file_(path), columns_(std::move(columns)), key_(first_key) {
    for (const auto& [name, content] : metadata) append_tar_member(pending_, name, content);
  }

  void append(int64_t rows, std::span<const TableValues> columns) override {
    for (int64_t row = 0; row < rows; ++row, ++key_) {
      for (size_t i = 0; i < columns_.size(); ++i) {
        const int64_t width = columns_[i].shape.elements();
        std::visit([&](auto values) { add(columns_[i], values.subspan(row * width, width)); }, columns[i]);
      }
      if (pending_.size() < kWriteBytes) continue;
      file_.append(pending_);
      pending_.clear();
    }
  }

  void commit() override {
    append_tar_end(pending_);
    file_.append(pending_);
    file_.commit();
  }

 private:
  void add_member(std::string_view ending, std::string_view content) {
    append_tar_member(pending_, fmt::format("{:09}.{}", key_, ending), content);
  }

  void add(const TableColumn& column, std::span<const std::string> strings) {
    if (column.type == Type::text) return add_member(column.name, strings[0]);
    const std::string ending = is_png(strings[0]) ? "png" : "jpg";
    add_member(column.name == "image" ? ending : column.name + '.' + ending, strings[0]);
  }

  template <typename Number>
  void add(const TableColumn& column, std::span<const Number> numbers) {
    if (column.name == "label" && column.type == Type::int64 && column.shape.rank() == 0) {
      return add_member("cls", std::to_string(static_cast<int64_t>(numbers[0])));
    }
    const auto encode = column.type == Type::uint8   ? npy_of<uint8_t, Number>
                        : column.type == Type::int16 ? npy_of<int16_t, Number>
                        : column.type == Type::int64 ? npy_of<int64_t, Number>
                                                     : npy_of<float, Number>;
    add_member(column.name + ".npy", encode(column.shape, numbers));
  }

  AtomicFile file_;
  std::vector<TableColumn> columns_;
  int64_t key_;
  std::string pending_;
};

}  // namespace

std::unique_ptr<TableWriter> open_tar_writer(const std::filesystem::path& path, const std::vector<TableColumn>& columns,
                                             const std::map<std::string, std::string>& metadata, int64_t first_key) {
  return std::make_unique<TarWriter>(path, columns, metadata, first_key);
}

}  // namespace convoy
