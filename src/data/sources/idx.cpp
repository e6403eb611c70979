// IDX, the format of MNIST: two zero bytes, a type, the number of axes, the extents, and the array, all big-endian.

#include <algorithm>
#include <functional>
#include <optional>

#include "core/error.h"
#include "data/sources/formats.h"
#include "data/sources/gzip.h"
#include "data/sources/scratch.h"
#include "storage/files.h"
#include "storage/number_type.h"
#include "storage/scratch_file.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kSignatureBytes = 4;
constexpr int64_t kMaxResidentBytes = 64 << 20;
constexpr int64_t kMaxUnpackedBytes = int64_t{1} << 30;

std::optional<NumberType> type_in(std::string_view signature) {
  using enum NumberType::Kind;
  if (signature.size() < kSignatureBytes || signature[0] != 0 || signature[1] != 0 || signature[3] == 0)
    return std::nullopt;
  switch (signature[2]) {
    case 0x08:
      return NumberType{unsigned_integer, 1, std::endian::big};
    case 0x09:
      return NumberType{signed_integer, 1, std::endian::big};
    case 0x0b:
      return NumberType{signed_integer, 2, std::endian::big};
    case 0x0c:
      return NumberType{signed_integer, 4, std::endian::big};
    case 0x0d:
      return NumberType{real, 4, std::endian::big};
    case 0x0e:
      return NumberType{real, 8, std::endian::big};
    default:
      return std::nullopt;
  }
}

/// One IDX file. A plain one is read in place, and a gzipped one is unpacked: into memory if it is as small as MNIST,
/// else to the local disk.
class IdxArray {
 public:
  explicit IdxArray(const fs::path& path) : file_(path, Use::data) {
    if (!is_gzip(file_)) {
      parse_header(
          [&](int64_t count) { return file_.read(header_bytes_, std::min(count, file_.size() - header_bytes_)); });
      expect_bytes(file_.size() - header_bytes_);
      return;
    }
    GzipReader gzip(file_);
    parse_header([&](int64_t count) { return gzip.read(count); });
    if (rows_ * row_bytes_ > kMaxUnpackedBytes) {
      throw InputError("{}: would unpack to {} bytes, and the limit for gzipped IDX is {}; gunzip it first",
                       path.string(), rows_ * row_bytes_, kMaxUnpackedBytes);
    }
    if (rows_ * row_bytes_ > kMaxResidentBytes) {
      stage(gzip);
      return;
    }
    unpacked_ = gzip.read(rows_ * row_bytes_ + 1);  // Asking for more reaches the checksum.
    expect_bytes(std::ssize(*unpacked_));
  }

  const fs::path& path() const { return file_.path(); }
  int64_t rows() const { return rows_; }
  NumberType type() const { return type_; }
  const Shape& sample() const { return sample_; }
  int64_t resident_bytes() const { return unpacked_ ? std::ssize(*unpacked_) : 0; }

  void read(int64_t row, std::span<float> values, std::string& scratch) const {
    if (values.empty()) return;
    if (unpacked_) {
      type_.decode(std::string_view(*unpacked_).substr(row * row_bytes_, row_bytes_), values);
      return;
    }
    const std::span<char> bytes = room_in(scratch, row_bytes_);
    staged_ ? staged_->read(row * row_bytes_, bytes) : file_.read(header_bytes_ + row * row_bytes_, bytes);
    type_.decode(bytes, values);
  }

 private:
  void parse_header(const std::function<std::string(int64_t count)>& read_next) {
    const auto take = [&](int64_t count) {
      std::string bytes = read_next(count);
      if (std::ssize(bytes) < count) throw InputError("{}: is cut short, within its header", path().string());
      header_bytes_ += count;
      return bytes;
    };
    const std::string signature = take(kSignatureBytes);
    const std::optional<NumberType> type = type_in(signature);
    if (!type) throw InputError("{}: is not an IDX file, or its start is damaged", path().string());
    type_ = *type;

    std::vector<int64_t> dims(static_cast<uint8_t>(signature[3]));
    for (int64_t& extent : dims) {
      for (const char byte : take(4)) extent = extent << 8 | static_cast<uint8_t>(byte);
    }
    const Shape shape = in_context(path().string(), [&] { return Shape(dims); });
    rows_ = shape[0];
    sample_ = sample_shape(shape, path());
    row_bytes_ = sample_.elements() * type_.bytes;
  }

  void stage(GzipReader& gzip) {
    constexpr int64_t kPieceBytes = 1 << 20;
    ScratchFile& copy = staged_.emplace();
    int64_t size = 0;
    for (std::string piece; size <= rows_ * row_bytes_ && !(piece = gzip.read(kPieceBytes)).empty();) {
      copy.write(std::exchange(size, size + std::ssize(piece)), piece);
    }
    expect_bytes(size);
  }

  void expect_bytes(int64_t present) const {
    if (present == rows_ * row_bytes_) return;
    throw InputError("{}: is {} than the {} samples of shape {} that its header announces", path().string(),
                     present < rows_ * row_bytes_ ? "cut short: it holds less" : "damaged: it holds more", rows_,
                     sample_);
  }

  InputFile file_;
  int64_t header_bytes_ = 0;
  NumberType type_;
  int64_t rows_ = 0;
  Shape sample_;
  int64_t row_bytes_ = 0;
  std::optional<std::string> unpacked_;
  std::optional<ScratchFile> staged_;
};

std::string with_last_replaced(std::string text, std::string_view from, std::string_view to) {
  if (const size_t found = text.rfind(from); found != std::string::npos) text.replace(found, from.size(), to);
  return text;
}

/// For train-images-idx3-ubyte that is train-labels-idx1-ubyte, gzipped or not.
std::optional<fs::path> labels_beside(const fs::path& images, int axes, const Opening& opening) {
  const std::string name = images.filename();
  std::string expected = with_last_replaced(name, "images", "labels");
  if (expected != name) {
    expected = with_last_replaced(expected, fmt::format("idx{}", axes), "idx1");
    const std::string other = expected.ends_with(".gz") ? with_last_replaced(expected, ".gz", "") : expected + ".gz";
    for (const std::string& candidate : {expected, other}) {
      if (is_there(images.parent_path() / candidate)) return images.parent_path() / candidate;
    }
  }
  if (opening.required < 2) return std::nullopt;
  throw InputError(
      "{}: has no labels for input {:?}: {}; give both files, as IMAGES,LABELS", images.string(), opening.inputs[1],
      expected != name ? fmt::format("there is no {} beside it", expected) : "its name lacks the word \"images\"");
}

class IdxSource final : public Source {
 public:
  IdxSource(const fs::path& path, const Opening& opening) {
    const InputNames inputs = opening.fill(2);
    arrays_.emplace_back(path);
    if (inputs.size() > 1) {
      if (const auto labels = labels_beside(path, arrays_[0].sample().rank() + 1, opening))
        arrays_.emplace_back(*labels);
    }
    for (const IdxArray& array : arrays_) {
      if (array.rows() != arrays_[0].rows()) {
        throw InputError("{} has {} labels, but {} has {} images", array.path().string(), array.rows(), path.string(),
                         arrays_[0].rows());
      }
      // An array of three axes is a stack of grey images.
      const Shape& sample = array.sample();
      columns_.push_back({.name = inputs[columns_.size()],
                          .shape = sample.rank() == 2 ? Shape{1} + sample : sample,
                          .type = array.type()});
    }
  }

  int64_t rows() const override { return arrays_[0].rows(); }
  const std::vector<Column>& columns() const override { return columns_; }

  void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const override {
    for (size_t i = 0; i < arrays_.size(); ++i) arrays_[i].read(row, values[i], scratch);
  }

  std::string locate(int64_t row, size_t column) const override {
    return fmt::format("{}: row {}", arrays_[column].path().string(), row);
  }

  std::string_view format() const override { return "IDX"; }

  int64_t resident_bytes() const override {
    int64_t bytes = 0;
    for (const IdxArray& array : arrays_) bytes += array.resident_bytes();
    return bytes;
  }

 private:
  std::vector<IdxArray> arrays_;
  std::vector<Column> columns_;
};

}  // namespace

std::unique_ptr<Source> open_idx(const InputFile& file, const Opening& opening) {
  if (!type_in(is_gzip(file) ? GzipReader(file).read(kSignatureBytes) : file.head(kSignatureBytes))) return nullptr;
  return std::make_unique<IdxSource>(file.path(), opening);
}

}  // namespace convoy
