#include "parsers.h"

#include <array>
#include <cmath>
#include <fstream>

#include "als/ratings/share.h"
#include "checkpoint/safetensors.h"
#include "data/source.h"
#include "data/sources/scala_tuple.h"
#include "data/spread_rows.h"
#include "formats/caffe/datum.h"
#include "formats/caffe/net.h"
#include "formats/caffe/solver.h"
#include "record/masked_crc.h"
#include "storage/checksum.h"

namespace convoy::fuzz {
namespace {

namespace fs = std::filesystem;

/// Larger samples are within the limits, but slow.
constexpr int64_t kMaxValues = 1 << 20;
constexpr int64_t kMaxRows = 64;

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

fs::path store(std::string_view bytes, const fs::path& folder) {
  fs::remove(folder / "input");  // Some file systems flush a file that is truncated.
  std::ofstream(folder / "input", std::ios::binary) << bytes;
  return folder / "input";
}

/// All that a row holds. Values that the source does not write stay `filling`.
std::string content_of(const Source& source, int64_t row, float filling) {
  std::vector<std::vector<float>> values;
  values.reserve(source.columns().size());
  for (const Source::Column& column : source.columns()) {
    const int64_t count = column.shape.elements();
    values.emplace_back(column.holds_images || count > kMaxValues ? 0 : count, filling);
  }
  std::string scratch;
  source.read(row, std::vector<std::span<float>>(values.begin(), values.end()), scratch);
  std::string content = source.id(row) + source.locate(row, 0);
  for (size_t i = 0; i < values.size(); ++i) {
    content += source.columns()[i].holds_images ? source.read_image(row, i, scratch) : bytes_of(values[i]);
  }
  return content;
}

void read_source(std::string_view bytes, const fs::path& folder) {
  const std::array<std::string, 2> inputs{"data", "label"};
  const auto source = open_source(store(bytes, folder), inputs, ignore_notice, {.optional_inputs = 1});
  for (const Source::Column& column : source->columns()) {
    require(column.shape.elements() > 0 && column.shape.elements() <= Source::kMaxSampleValues,
            "shapes keep the limit");
    require(!column.holds_tags || column.shape == Shape{std::ssize(column.classes)}, "each tag has a name");
  }
  for (const int64_t row : spread_rows(source->rows(), kMaxRows)) {
    require(content_of(*source, row, 1) == content_of(*source, row, 2), "reading writes every value, and repeats");
  }
}

std::string with_checksum(std::string_view bytes) {
  const uint32_t masked = masked_crc(bytes);
  return std::string(bytes).append(reinterpret_cast<const char*>(&masked), sizeof masked);
}

/// In a sound record, so that changes get past its checksums.
void read_example(std::string_view bytes, const fs::path& folder) {
  const uint64_t length = bytes.size();
  read_source(with_checksum({reinterpret_cast<const char*>(&length), sizeof length}) + with_checksum(bytes), folder);
}

/// With the checksum of each header made good, for the same reason.
void read_tar(std::string_view bytes, const fs::path& folder) {
  std::string archive(bytes);
  for (size_t start = 0; start + 512 <= archive.size(); start += 512) {
    if (archive.compare(start + 257, 5, "ustar") != 0) continue;
    archive.replace(start + 148, 8, 8, ' ');
    int sum = 0;
    for (size_t i = 0; i < 512; ++i) sum += static_cast<uint8_t>(archive[start + i]);
    archive.replace(start + 148, 7, fmt::format("{:07o}", sum));
  }
  read_source(archive, folder);
}

void read_datum(std::string_view bytes, const fs::path& /*folder*/) {
  const caffe::Datum datum = caffe::parse_datum(bytes);
  if (datum.encoded) return;
  require(datum.elements() <= std::ssize(bytes), "a record holds its elements");
  std::vector<float> first(datum.elements(), 1);
  std::vector<float> second(datum.elements(), 2);
  datum.copy_to(first);
  datum.copy_to(second);
  require(bytes_of(first) == bytes_of(second), "copying writes every value");
}

void read_prototxt(std::string_view bytes, const fs::path& folder) {
  const fs::path file = store(bytes, folder);
  if (bytes.find("base_lr") != std::string_view::npos) {
    caffe::read_solver(file, {.read_nets = false}, ignore_notice);
  } else {
    caffe::read_net(file, {}, ignore_notice);
  }
}

void read_ratings(std::string_view bytes, const fs::path& folder) {
  Solo alone;
  const als::RatingsShare share(store(bytes, folder), alone, 1, ignore_notice);
  for (const als::Rating& rating : share.block(0)) {
    require(
        Range{0, share.users().size()}.contains(rating.user) && Range{0, share.items().size()}.contains(rating.item),
        "every id has a place");
    require(std::isfinite(rating.value), "ratings are finite");
  }
}

void read_safetensors(std::string_view bytes, const fs::path& folder) {
  for (const auto& [name, tensor] : SafetensorsFile(store(bytes, folder)).read_all()) {
    require(std::ssize(tensor.values) == tensor.shape.elements(), "a tensor fills its shape");
  }
}

void read_tuple(std::string_view bytes, const fs::path& /*folder*/) {
  const ImageKey key = parse_image_key(bytes);
  require(key.id.size() < bytes.size() && bytes.find("scala.Tuple") != std::string_view::npos, "only a tuple is taken");
}

constexpr auto kParsers = std::to_array<Parser>({
    {"datum", read_datum},
    {"example", read_example},
    {"idx", read_source},
    {"list", read_source},
    {"lmdb", read_source},
    {"npy", read_source},
    {"prototxt", read_prototxt},
    {"ratings", read_ratings},
    {"safetensors", read_safetensors},
    {"sequence", read_source},
    {"tar", read_tar},
    {"tfrecord", read_source},
    {"tuple", read_tuple},
});

}  // namespace

bool Parser::accepts(std::string_view bytes, const fs::path& folder) const {
  try {
    read(bytes, folder);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::span<const Parser> parsers() { return kParsers; }

}  // namespace convoy::fuzz
