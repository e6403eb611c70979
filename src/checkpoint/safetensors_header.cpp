#include "checkpoint/safetensors_header.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>
#include <vector>

#include "checkpoint/json.h"
#include "storage/checksum.h"

namespace convoy {
namespace {

static_assert(std::endian::native == std::endian::little, "lengths and tensors are stored as they lie in memory");

using Entry = SafetensorsHeader::Entry;

constexpr int64_t kLengthBytes = 8;
constexpr const char* kMetadataKey = "__metadata__";
constexpr const char* kOwnKeyPrefix = "convoy.";
constexpr const char* kVersionKey = "convoy.version";
constexpr const char* kChecksumKey = "convoy.xxh3";

std::string checksum_key(const std::string& tensor) { return fmt::format("{}.{}", kChecksumKey, tensor); }

std::vector<int64_t> decode_sizes(const Json& json) {
  std::vector<int64_t> sizes;
  for (const Json& size : json.get_ref<const Json::array_t&>()) {
    const bool valid = size.is_number_unsigned() && std::in_range<int64_t>(size.get<uint64_t>());
    if (!valid) throw InputError("{:.40} is not a size", dump_json(size));
    sizes.push_back(size);
  }
  return sizes;
}

Entry decode_entry(const Json& json) {
  const std::vector<int64_t> offsets = decode_sizes(json.at("data_offsets"));
  if (offsets.size() != 2 || offsets[0] > offsets[1]) throw InputError("its offsets are not a range");
  Entry entry{
      .type = json.at("dtype"), .shape = Shape(decode_sizes(json.at("shape"))), .bytes = {offsets[0], offsets[1]}};
  if (const auto type = entry.number_type(); type && entry.shape.elements() * type->bytes != entry.bytes.size()) {
    throw InputError("{} bytes do not hold {} of {}", entry.bytes.size(), entry.shape, entry.type);
  }
  return entry;
}

/// Removes a key and returns its text, which is empty if there was none.
std::string take(Metadata& metadata, const std::string& key) {
  auto node = metadata.extract(key);
  return node ? std::move(node.mapped()) : "";
}

SafetensorsHeader decode_header(const Json& json, const std::string& path) {
  SafetensorsHeader header;
  if (const auto found = json.find(kMetadataKey); found != json.end() && !found->is_null()) {
    header.metadata = found->get<Metadata>();
  }
  // The version comes first, since a later one may mean something else by the rest.
  const bool is_ours =
      std::ranges::any_of(header.metadata, [](auto& item) { return item.first.starts_with(kOwnKeyPrefix); });
  if (is_ours) {
    const std::string text = take(header.metadata, kVersionKey);
    int64_t version = 0;
    std::from_chars(text.data(), text.data() + text.size(), version);
    expect_version(version, SafetensorsHeader::kVersion, path);
  }

  for (const auto& [name, item] : json.get_ref<const Json::object_t&>()) {
    if (name == kMetadataKey) continue;
    try {
      header.tensors[name] = decode_entry(item);
    } catch (const InputError& error) {
      throw DamagedFile("{}: tensor {:?} is damaged: {}", path, name, error.what());
    }
  }

  if (is_ours) {
    for (auto& [name, entry] : header.tensors) entry.checksum = take(header.metadata, checksum_key(name));
    header.checksum = take(header.metadata, kChecksumKey);
    if (header.checksum != header.compute_checksum()) {
      throw DamagedFile("{}: the header does not match its checksum: the file is damaged, or was edited", path);
    }
  }
  return header;
}

void expect_to_fill(const SafetensorsHeader& header, const InputFile& file) {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  ranges.reserve(header.tensors.size());
  for (const auto& [name, entry] : header.tensors) ranges.emplace_back(entry.bytes.begin, entry.bytes.end);
  std::ranges::sort(ranges);

  int64_t filled = 0;
  for (const auto& [begin, end] : ranges) {
    if (begin != filled) throw DamagedFile("{}: is damaged: its tensors overlap or leave a gap", file.path().string());
    filled = end;
  }
  if (const int64_t present = file.size() - header.size; present != filled) {
    throw DamagedFile("{}: is {}: it has {} bytes of tensors, and its header lists {}", file.path().string(),
                      present < filled ? "cut short" : "damaged", present, filled);
  }
}

}  // namespace

std::optional<NumberType> SafetensorsHeader::Entry::number_type() const {
  using enum NumberType::Kind;
  if (type == "BOOL") return NumberType{unsigned_integer, 1};
  for (const auto& [prefix, kind] :
       {std::pair{"F", real}, {"BF", bfloat}, {"I", signed_integer}, {"U", unsigned_integer}}) {
    for (const int width : {4, 2, 8, 1}) {
      const NumberType candidate{kind, width};
      if (candidate.is_valid() && type == fmt::format("{}{}", prefix, 8 * width)) return candidate;
    }
  }
  return std::nullopt;
}

SafetensorsHeader SafetensorsHeader::read(const InputFile& file) {
  const std::string path = file.path();
  const std::string front = file.head(kLengthBytes + 1);
  if (std::ssize(front) <= kLengthBytes || front.back() != '{') {
    throw DamagedFile("{}: is not a safetensors file, or its start is damaged", path);
  }
  uint64_t length = 0;
  std::memcpy(&length, front.data(), kLengthBytes);
  if (length > kMaxBytes)
    throw DamagedFile("{}: claims a header of {} bytes; the limit is {}", path, length, kMaxBytes);
  const int64_t size = kLengthBytes + static_cast<int64_t>(length);
  if (size > file.size()) throw DamagedFile("{}: is cut short, within its header", path);

  SafetensorsHeader header = decode_json(file.read(kLengthBytes, size - kLengthBytes), path + ": the header",
                                         [&](const Json& json) { return decode_header(json, path); });
  header.size = size;
  expect_to_fill(header, file);
  return header;
}

std::string SafetensorsHeader::compute_checksum() const {
  Checksum sum;
  for (const auto& [name, entry] : tensors) {
    sum.add_field(name);
    sum.add_field(entry.type);
    for (const int64_t extent : entry.shape.dims()) sum.add_field(std::to_string(extent));
    sum.add_field(entry.checksum);
  }
  for (const auto& [key, text] : metadata) {
    sum.add_field(key);
    sum.add_field(text);
  }
  return sum.hex();
}

std::string SafetensorsHeader::encode() const {
  if (tensors.contains(kMetadataKey)) throw InputError("a tensor cannot be named {} in this format", kMetadataKey);
  Metadata all = metadata;
  all[kVersionKey] = std::to_string(kVersion);
  all[kChecksumKey] = fmt::format("{:0>16}", checksum);
  Json json;
  for (const auto& [name, entry] : tensors) {
    json[name] = {
        {"dtype", entry.type}, {"shape", entry.shape.dims()}, {"data_offsets", {entry.bytes.begin, entry.bytes.end}}};
    all[checksum_key(name)] = fmt::format("{:0>16}", entry.checksum);
  }
  json[kMetadataKey] = all;

  std::string text = dump_json(json);
  const int64_t length = round_up(std::ssize(text), 8);  // Readers that map the file want aligned tensors.
  if (length > kMaxBytes) throw InputError("names and metadata take {} bytes; the limit is {}", length, kMaxBytes);
  text.resize(length, ' ');
  return std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + text;
}

std::string as_utf8(const std::string& text) { return Json::parse(dump_json(text)); }

}  // namespace convoy
