// NumPy's .npy: a signature, a version, the length of a header, the header as a Python literal, and the array.

#include <algorithm>
#include <charconv>
#include <cstring>

#include "core/error.h"
#include "data/sources/formats.h"
#include "data/sources/scratch.h"
#include "data/sources/staged_rows.h"
#include "storage/number_type.h"

namespace convoy {
namespace {

constexpr std::string_view kSignature = "\x93NUMPY";
constexpr int64_t kMaxHeaderBytes = 1 << 20;

struct Header {
  NumberType type;
  bool column_major = false;
  Shape shape;
  int64_t size = 0;
};

[[noreturn]] void refuse_header() { throw InputError("its header is damaged"); }

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// What follows the key in {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t found = header.find(key);
  if (found == std::string_view::npos) refuse_header();
  return skip(header.substr(found + key.size()), "'\": ");
}

NumberType parse_type(std::string_view text) {
  if (text.starts_with('[')) throw InputError("holds records with fields; save each field as an array of its own");
  const std::string_view name = text.substr(0, text.find_first_of("'\""));
  const std::string_view code = skip(name, "<>|=");
  NumberType type{.bytes = code.size() == 2 ? code[1] - '0' : 0,
                  .order = name.starts_with('>') ? std::endian::big : std::endian::little};
  if (code.starts_with('i')) {
    type.kind = NumberType::Kind::signed_integer;
  } else if (code.starts_with('u') || code.starts_with('b')) {
    type.kind = NumberType::Kind::unsigned_integer;
  } else if (!code.starts_with('f')) {
    type.bytes = 0;
  }
  if (!type.is_valid()) {
    throw InputError("has dtype {:?}, but only booleans, integers and floats of up to 64 bits can be read",
                     name.substr(0, 20));
  }
  return type;
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(')) refuse_header();
  std::vector<int64_t> dims;
  for (text = skip(text.substr(1), " "); !text.starts_with(')');) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), dims.emplace_back());
    if (error != std::errc()) refuse_header();
    text = skip(text.substr(end - text.data()), "L, ");  // Python 2 wrote 3L.
  }
  return Shape(std::move(dims));
}

Header read_header(const InputFile& file) {
  const std::string path = file.path();
  const std::string version = file.read(std::ssize(kSignature), 2);
  if (version[0] < 1 || version[0] > 3) throw InputError("{}: .npy version {:d} is not supported", path, version[0]);
  const std::string length_bytes = file.read(std::ssize(kSignature) + 2, version[0] == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kMaxHeaderBytes)
    throw InputError("{}: claims a header of {} bytes; the limit is {}", path, length, kMaxHeaderBytes);

  const int64_t start = std::ssize(kSignature) + 2 + std::ssize(length_bytes);
  const std::string text = file.read(start, length);
  return in_context(path, [&] {
    const std::string_view order = value_of(text, "fortran_order");
    if (!order.starts_with("True") && !order.starts_with("False")) refuse_header();
    return Header{.type = parse_type(value_of(text, "descr")),
                  .column_major = order.starts_with("True"),
                  .shape = parse_shape(value_of(text, "shape")),
                  .size = start + length};
  });
}

/// Where the element at this column-major index stands in row-major order.
int64_t row_major_index(int64_t index, const Shape& shape) {
  int64_t result = 0;
  for (const int64_t extent : shape.dims()) {
    result = result * extent + index % extent;
    index /= extent;
  }
  return result;
}

class NpySource final : public Source {
 public:
  NpySource(const std::filesystem::path& path, const std::string& input)
      : file_(path),
        header_(read_header(file_)),
        columns_{{.name = input, .shape = sample_shape(header_.shape, path), .may_lack_channel = true}},
        row_bytes_(columns_[0].shape.elements() * header_.type.bytes) {
    if (const int64_t needed = header_.size + header_.shape[0] * row_bytes_; file_.size() < needed) {
      throw InputError("{}: is cut short: it has {} bytes, but an array of shape {} needs {}", path.string(),
                       file_.size(), header_.shape, needed);
    }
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

  int64_t resident_bytes() const override { return staged_.resident_bytes(); }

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
  Header header_;
  std::vector<Column> columns_;
  int64_t row_bytes_;
  StagedRows staged_;
};

}  // namespace

std::unique_ptr<Source> open_npy(const InputFile& file, InputNames inputs) {
  if (file.head(std::ssize(kSignature)) != kSignature) return nullptr;
  expect_columns(1, inputs, file.path());
  return std::make_unique<NpySource>(file.path(), inputs[0]);
}

}  // namespace convoy
