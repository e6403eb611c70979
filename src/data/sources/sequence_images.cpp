// CaffeOnSpark's SequenceFiles. A pair's value is an image, as a file or as pixels, and its key tells the rest.

#include <algorithm>

#include "data/sources/data_frame.h"
#include "data/sources/java_input.h"
#include "data/sources/record_files.h"
#include "data/sources/record_source.h"
#include "data/sources/scala_tuple.h"
#include "data/sources/sequence_file.h"

namespace convoy {
namespace {

/// The second test keeps out a list of images whose first is called SEQ1.png.
bool starts_file(std::string_view head) {
  constexpr size_t kSize = SequenceFormat::kSignature.size();
  return head.starts_with(SequenceFormat::kSignature) && head.size() > kSize &&
         static_cast<uint8_t>(head[kSize]) < '\t';
}

SequenceFormat first_format(const Paths& parts) {
  for (const std::filesystem::path& path : parts) {
    const InputFile file(path, Use::data);
    ByteStream stream(file, false);
    if (is_sequence_file(file)) return in_context(path.native(), [&] { return SequenceFormat::read_header(stream); });
  }
  return {};
}

std::string_view bytes_writable(JavaInput& input) { return input.take(input.number<int32_t>()); }

class SequenceSource final : public RecordSource {
 public:
  SequenceSource(const Paths& parts, const Opening& opening)
      : format_(first_format(parts)),
        files_(parts,
               {.name = "SequenceFile",
                .recognizes = starts_file,
                .index = [this](ByteStream& part, std::vector<int64_t>& starts) { index(part, starts); },
                .has_checksums = true},
               opening.notify) {
    if (format_.has_blocks) stage_blocks();
    if (row_count() == 0) throw InputError("{}: has no samples", opening.uri);
    for (size_t i = 0; i < opening.fill(2).size(); ++i) add_column(opening, "");
    if (format_.has_blocks)
      probe_records(0, [&](std::string_view pair) { staged_bytes_ = row_count() * std::ssize(pair); });
  }

  int64_t rows() const override { return row_count(); }
  std::string_view format() const override { return "SequenceFile"; }
  int64_t staged_bytes() const override { return staged_bytes_; }
  void expect(const Access& access) const override { staged_.expect(access); }

  int64_t resident_bytes() const override {
    return files_.resident_bytes() + (format_.has_blocks ? rows() * StagedRecords::kIndexBytesPerRow : 0);
  }

  std::string locate(int64_t row, size_t /*column*/) const override {
    if (!format_.has_blocks) return files_.locate(row);
    const int64_t block = std::ranges::upper_bound(first_rows_, row) - first_rows_.begin() - 1;
    return fmt::format("{} (a block), sample {}", files_.locate(block), row - first_rows_[block]);
  }

  std::string id(int64_t row) const override {
    return in_context(locate(row, 0), [&] {
      std::string scratch;
      JavaInput pair(record(row, scratch));
      return parse_image_key(bytes_writable(pair)).id;
    });
  }

 private:
  int64_t row_count() const { return format_.has_blocks ? first_rows_.back() : files_.rows(); }

  void index(ByteStream& part, std::vector<int64_t>& starts) {
    try {
      if (SequenceFormat::read_header(part) != format_) {
        throw RecordFiles::Mismatch("is compressed in another way than the first part; all must be alike");
      }
      format_.index(part, {starts, block_rows_});
    } catch (const InputError&) {
      if (starts.empty()) block_rows_.push_back(1);  // The row that stands for the damage.
      throw;
    }
  }

  void stage_blocks() {
    for (int64_t block = 0; block < files_.rows(); ++block) {
      const Range rows{first_rows_.back(), first_rows_.back() + block_rows_.at(block)};
      first_rows_.push_back(rows.end);
      staged_.add(rows, [this, block](const StagedRecords::Take& take) {
        std::string scratch;
        format_.unpack_block(files_.read(block, scratch), take);
      });
    }
  }

  std::string_view record(int64_t row, std::string& scratch) const override {
    return format_.has_blocks ? staged_.read(row, scratch) : format_.pair_in(files_.read(row, scratch), scratch);
  }

  Cell cell(std::string_view record, size_t column) const override {
    JavaInput pair(record);
    const ImageKey key = parse_image_key(bytes_writable(pair));
    if (column > 0) return numbers_in_text(key.label);
    const std::string_view image = bytes_writable(pair);
    if (key.encoded) return ImageFile{image};
    return raw_pixels(image, key.channels, key.height, key.width);
  }

  SequenceFormat format_;
  std::vector<int64_t> block_rows_;
  RecordFiles files_;                      ///< Its records are the format's units.
  std::vector<int64_t> first_rows_ = {0};  ///< Of each block, and beyond the last.
  StagedRecords staged_;
  int64_t staged_bytes_ = 0;
};

}  // namespace

bool is_sequence_file(const InputFile& file) { return starts_file(file.head(RecordFiles::kHeadBytes)); }

std::unique_ptr<Source> open_sequence_files(const Paths& shards, const Opening& opening) {
  return std::make_unique<SequenceSource>(shards, opening);
}

}  // namespace convoy
