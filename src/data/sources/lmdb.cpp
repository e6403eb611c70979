// Caffe's databases: an LMDB of Datum messages, each with a label and an image, as pixels or as a file.

#include <algorithm>

#include "core/error.h"
#include "data/sources/formats.h"
#include "data/sources/lmdb_file.h"
#include "formats/caffe/datum.h"

namespace convoy {
namespace {

Shape shape_of(const caffe::Datum& datum) { return {datum.dims[0], datum.dims[1], datum.dims[2]}; }

class LmdbSource final : public Source {
 public:
  LmdbSource(const std::filesystem::path& path, InputNames inputs)
      : file_(path), name_(path.filename() == "data.mdb" && path.has_parent_path() ? path.parent_path() : path) {
    if (file_.size() == 0) throw InputError("{}: has no records", name_);
    std::string scratch;
    const caffe::Datum first =
        first_sound_row(std::min(file_.size(), kProbedRows), [&](int64_t row) { return read_datum(row, scratch); });
    columns_.push_back({.name = inputs[0], .holds_images = first.encoded});
    if (!first.bytes.empty()) columns_[0].type = {NumberType::Kind::unsigned_integer, 1};
    if (!first.encoded) columns_[0].shape = sample_shape(Shape{1} + shape_of(first), name_);
    if (inputs.size() > 1) columns_.push_back({.name = inputs[1], .type = {NumberType::Kind::signed_integer, 4}});
  }

  int64_t rows() const override { return file_.size(); }
  const std::vector<Column>& columns() const override { return columns_; }

  void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const override {
    const caffe::Datum datum = read_datum(row, scratch);
    if (values.size() > 1 && !values[1].empty()) values[1][0] = static_cast<float>(datum.label);
    if (datum.encoded || values[0].empty()) return;
    if (!std::ranges::equal(datum.dims, columns_[0].shape.dims())) {
      throw InputError("{}: has shape {}, but the first record has {}; all must be of one size", locate(row, 0),
                       shape_of(datum), columns_[0].shape);
    }
    datum.copy_to(values[0]);
  }

  std::string_view read_image(int64_t row, size_t /*column*/, std::string& scratch) const override {
    return read_datum(row, scratch).bytes;
  }

  std::string locate(int64_t row, size_t /*column*/) const override {
    std::string scratch;
    return fmt::format("{}: record {} (key {:?})", name_, row, file_.read(row, scratch).key);
  }

  std::string id(int64_t row) const override {
    std::string scratch;
    return std::string(file_.read(row, scratch).key);
  }

  std::string_view format() const override { return "LMDB"; }
  int64_t resident_bytes() const override { return file_.resident_bytes(); }

 private:
  caffe::Datum read_datum(int64_t row, std::string& scratch) const {
    const std::string_view record = file_.read(row, scratch).value;
    return in_row(*this, row, 0, [&] {
      const caffe::Datum datum = caffe::parse_datum(record);
      if (!columns_.empty() && datum.encoded != columns_[0].holds_images) {
        throw InputError("it is {}an encoded image, unlike the first record", datum.encoded ? "" : "not ");
      }
      return datum;
    });
  }

  LmdbFile file_;
  std::string name_;
  std::vector<Column> columns_;
};

}  // namespace

std::unique_ptr<Source> open_lmdb(const InputFile& file, const Opening& opening) {
  if (!LmdbFile::recognizes(file)) return nullptr;
  return std::make_unique<LmdbSource>(file.path(), opening.fill(2));
}

}  // namespace convoy
