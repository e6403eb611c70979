// NumPy's .npy: one array, whose first axis counts the samples.

#include <algorithm>

#include "core/error.h"
#include "data/sources/formats.h"
#include "data/sources/npy_header.h"
#include "data/sources/scratch.h"
#include "data/sources/staged_rows.h"

namespace convoy {
namespace {

NpyHeader read_header(const InputFile& file) {
  const std::string head = file.head(NpyHeader::kMaxBytes);
  return in_context(file.path().native(), [&] {
    NpyHeader header = NpyHeader::parse(head);
    header.expect_file_size(file.size());
    return header;
  });
}

class NpySource final : public Source {
 public:
  NpySource(const std::filesystem::path& path, const std::string& input)
      : file_(path, Use::data),
        header_(read_header(file_)),
        columns_{{.name = input,
                  .shape = sample_shape(header_.shape, path),
                  .may_lack_channel = true,
                  .type = header_.type}},
        row_bytes_(columns_[0].shape.elements() * header_.type.bytes) {
    if (header_.column_major) {
      staged_.add({.rows = header_.shape[0],
                   .row_bytes = row_bytes_,
                   .block_rows = header_.shape[0],
                   .unpack = [this](Range range, std::span<char> bytes) { transpose(range, bytes); }});
    }
  }

  int64_t rows() const override { return header_.shape[0]; }
  const std::vector<Column>& columns() const override { return columns_; }

  void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const override {
    if (values[0].empty()) return;
    const std::span<char> bytes = room_in(scratch, row_bytes_);
    if (header_.column_major) {
      staged_.read(0, row, bytes);
    } else {
      file_.read(header_.size + row * row_bytes_, bytes);
    }
    header_.type.decode(bytes, values[0]);
  }

  std::string locate(int64_t row, size_t /*column*/) const override {
    return fmt::format("{}: row {}", file_.path().string(), row);
  }

  std::string_view format() const override { return ".npy"; }
  int64_t resident_bytes() const override { return staged_.resident_bytes(); }
  int64_t staged_bytes() const override { return staged_.staged_bytes(); }
  void expect(const Access& access) const override { staged_.expect(access); }

 private:
  /// In Fortran's order, the same element of all samples lies together.
  void transpose(Range range, std::span<char> bytes) const {
    const Shape& sample = columns_[0].shape;
    const int64_t size = header_.type.bytes;
    std::string run(range.size() * size, '\0');
    for (int64_t element = 0; element < sample.elements(); ++element) {
      file_.read(header_.size + (element * rows() + range.begin) * size, run);
      const int64_t offset = row_major_index(element, sample) * size;
      for (int64_t i = 0; i < range.size(); ++i) std::copy_n(&run[i * size], size, &bytes[i * row_bytes_ + offset]);
    }
  }

  InputFile file_;
  NpyHeader header_;
  std::vector<Column> columns_;
  int64_t row_bytes_;
  StagedRows staged_;
};

}  // namespace

std::unique_ptr<Source> open_npy(const InputFile& file, const Opening& opening) {
  if (file.head(std::ssize(NpyHeader::kSignature)) != NpyHeader::kSignature) return nullptr;
  return std::make_unique<NpySource>(file.path(), opening.fill(1)[0]);
}

}  // namespace convoy
