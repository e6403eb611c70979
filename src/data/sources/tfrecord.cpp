// TFRecord files of tf.train.Example. A record is its length in 8 bytes, their checksum, the Example and its checksum.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "data/images/image.h"
#include "data/sources/column_choice.h"
#include "data/sources/npy_header.h"
#include "data/sources/record_files.h"
#include "data/sources/record_source.h"
#include "data/sources/tf_example.h"
#include "record/masked_crc.h"

namespace convoy {
namespace {

using Features = std::span<const Feature>;

constexpr int64_t kLengthBytes = 8;
constexpr int64_t kChecksumBytes = 4;
constexpr int64_t kHeaderBytes = kLengthBytes + kChecksumBytes;
constexpr size_t kMaxNameBytes = 1 << 10;

bool matches_checksum(std::string_view bytes_and_checksum) {
  const std::string_view bytes = bytes_and_checksum.substr(0, bytes_and_checksum.size() - kChecksumBytes);
  uint32_t stored = 0;
  std::memcpy(&stored, bytes_and_checksum.substr(bytes.size()).data(), sizeof stored);
  return stored == masked_crc(bytes);
}

bool starts_record(std::string_view head) {
  return std::ssize(head) >= kHeaderBytes && matches_checksum(head.substr(0, kHeaderBytes));
}

int64_t record_bytes(std::string_view head) {
  uint64_t length = 0;
  std::memcpy(&length, head.data(), sizeof length);
  return static_cast<int64_t>(std::min(length, uint64_t{1} << 62)) + kHeaderBytes + kChecksumBytes;
}

void index_records(ByteStream& shard, std::vector<int64_t>& starts) {
  for (size_t record = 0;; ++record) {
    starts.push_back(shard.offset());
    const std::string header = shard.read(kHeaderBytes);
    if (header.empty()) return starts.pop_back();
    if (std::ssize(header) < kHeaderBytes) throw InputError("is cut short, in record {}", record);
    if (!starts_record(header)) throw InputError("the length of record {} is damaged, so no more can be found", record);
    const int64_t size = record_bytes(header);
    if (size > kMaxRecordBytes)
      throw InputError("record {} has {} bytes; the limit is {}", record, size, kMaxRecordBytes);
    if (!shard.skip(size - kHeaderBytes)) throw InputError("is cut short, in record {}", record);
  }
}

const Feature* find(Features features, std::string_view name) {
  const auto found = std::ranges::find(features, name, &Feature::name);
  return found != features.end() ? &*found : nullptr;
}

bool is_file(std::string_view bytes) { return is_image(bytes) || bytes.starts_with(NpyHeader::kSignature); }

bool is_name(std::string_view bytes) {
  return bytes.size() <= kMaxNameBytes && std::ranges::none_of(bytes, [](uint8_t c) { return c < ' '; });
}

StoredArray cube(std::string_view bytes, int64_t channels, NumberType type) {
  const int64_t voxel_bytes = channels * type.bytes;
  const int64_t side = std::llround(std::cbrt(static_cast<double>(bytes.size()) / static_cast<double>(voxel_bytes)));
  if (side * side * side * voxel_bytes != std::ssize(bytes)) {
    throw InputError("its {} bytes are not a cube of {} bytes a voxel, as CosmoFlow's are", bytes.size(), voxel_bytes);
  }
  using enum StoredArray::Order;
  return {{channels, side, side, side}, type, channels > 1 ? channels_last : row_major, bytes};
}

/// Bytes that say nothing of themselves, but whose neighbours do.
std::optional<StoredArray> raw_array(Features features, std::string_view name, std::string_view bytes) {
  // NERSC's CosmoFlow.
  if (find(features, "data_raw") != nullptr && find(features, "label_raw") != nullptr) {
    if (name == "data_raw") return cube(bytes, 1, {});
    if (name == "label_raw" && bytes.size() % 4 == 0) return StoredArray{{std::ssize(bytes) / 4}, {}, {}, bytes};
  }
  if (is_file(bytes)) return std::nullopt;

  // MLPerf's CosmoFlow.
  if (const Feature* y = find(features, "y"); name == "x" && y != nullptr && y->floats().size() == 4) {
    return cube(bytes, 4, {NumberType::Kind::signed_integer, 2});
  }

  // Pixels, as TensorFlow's tutorials store them.
  const auto extent = [&](std::string_view key) {
    const Feature* feature = find(features, key);
    const std::vector<int64_t> values = feature != nullptr ? feature->integers() : std::vector<int64_t>{};
    return values.size() == 1 ? std::clamp<int64_t>(values[0], 0, kMaxImagePixels) : 0;
  };
  const int64_t pixels = extent("height") * extent("width");
  if (pixels == 0 || std::ssize(bytes) % pixels != 0) return std::nullopt;
  const int64_t channels = std::ssize(bytes) / pixels;
  if (channels != std::max<int64_t>(1, extent("depth") + extent("channels"))) return std::nullopt;
  return StoredArray{{channels, extent("height"), extent("width")},
                     {NumberType::Kind::unsigned_integer, 1},
                     StoredArray::Order::channels_last,
                     bytes};
}

Cell cell_of(Features features, const Feature& feature) {
  if (feature.kind == Feature::Kind::floats) return Numbers{feature.floats()};
  if (feature.kind == Feature::Kind::integers) {
    const std::vector<int64_t> integers = feature.integers();
    return Numbers{.values = {integers.begin(), integers.end()}, .whole = true};
  }
  const std::vector<std::string_view> strings = feature.strings();
  if (strings.size() == 1) {
    if (std::optional<StoredArray> array = raw_array(features, feature.name, strings[0])) return *std::move(array);
    if (is_file(strings[0]) || !is_name(strings[0])) return cell_of_file(strings[0]);
  }
  if (!std::ranges::all_of(strings, is_name)) throw InputError("it holds {} files, not one", strings.size());
  return LabelNames{{strings.begin(), strings.end()}};
}

class TfRecordSource final : public RecordSource {
 public:
  TfRecordSource(const Paths& shards, const Opening& opening)
      : files_(shards, {"TFRecord", starts_record, index_records, record_bytes, true}, opening.notify) {
    std::vector<StoredColumn> stored;
    probe_records(0, [&](std::string_view example) {
      stored.clear();
      for (const Feature& feature : parse_example(example)) {
        stored.push_back({std::string(feature.name), !std::ranges::all_of(feature.strings(), is_name)});
      }
    });
    if (const auto id = find_id_column(stored)) id_name_ = stored[*id].name;
    for (const size_t chosen : choose_columns(stored, opening))
      add_column(opening, names_.emplace_back(stored[chosen].name));
  }

  int64_t rows() const override { return files_.rows(); }
  std::string_view format() const override { return "TFRecord"; }
  int64_t resident_bytes() const override { return files_.resident_bytes(); }
  int64_t staged_bytes() const override { return files_.staged_bytes(); }
  void expect(const Access& access) const override { files_.expect(access); }

  std::string locate(int64_t row, size_t column) const override {
    return files_.locate(row) + (column < names_.size() ? fmt::format(", feature {:?}", names_[column]) : "");
  }

  std::string id(int64_t row) const override {
    if (id_name_.empty()) return Source::id(row);
    return in_context(files_.locate(row), [&] {
      std::string scratch;
      const std::vector<Feature> features = parse_example(record(row, scratch));
      const Feature* feature = find(features, id_name_);
      if (feature != nullptr && feature->strings().size() == 1) return std::string(feature->strings()[0]);
      if (feature != nullptr && feature->integers().size() == 1) return std::to_string(feature->integers()[0]);
      return Source::id(row);
    });
  }

 private:
  std::string_view record(int64_t row, std::string& scratch) const override {
    const std::string_view rest = files_.read(row, scratch).substr(kHeaderBytes);
    if (!matches_checksum(rest)) throw InputError("it is damaged: its checksum does not match");
    return rest.substr(0, rest.size() - kChecksumBytes);
  }

  Cell cell(std::string_view example, size_t column) const override {
    const std::vector<Feature> features = parse_example(example);
    const Feature* feature = find(features, names_[column]);
    if (feature == nullptr) throw InputError("it is missing");
    return cell_of(features, *feature);
  }

  RecordFiles files_;
  std::vector<std::string> names_;
  std::string id_name_;
};

}  // namespace

bool is_tfrecord(const InputFile& file) { return RecordFiles::recognizes(file, starts_record); }

std::unique_ptr<Source> open_tfrecord(const Paths& shards, const Opening& opening) {
  return std::make_unique<TfRecordSource>(shards, opening);
}

}  // namespace convoy
