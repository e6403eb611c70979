// Example { Features features = 1 }
// Features { map<string, Feature> feature = 1 }
// Feature { oneof { BytesList bytes_list = 1; FloatList float_list = 2; Int64List int64_list = 3 } }
// and each list has its values, packed or not, in field 1.

#include "data/sources/tf_example.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"

namespace convoy {
namespace {

constexpr size_t kMaxFeatures = 1 << 16;

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

[[noreturn]] void refuse() { throw InputError("it is not a tf.train.Example"); }

std::string_view take(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) refuse();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take(bytes, 1)[0]);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  refuse();
}

std::string_view take_value(std::string_view& bytes, uint64_t type) {
  if (type == kDelimited) return take(bytes, take_varint(bytes));
  if (type == kFixed32 || type == kFixed64) return take(bytes, type == kFixed32 ? 4 : 8);
  if (type != kVarint) refuse();
  const std::string_view before = bytes;
  take_varint(bytes);
  return before.substr(0, before.size() - bytes.size());
}

/// Calls `visit(number, value)` for each field. A packed run of numbers and a single one look alike to it.
void for_each_field(std::string_view message, const auto& visit) {
  while (!message.empty()) {
    const uint64_t tag = take_varint(message);
    if (tag >> 3 == 0) refuse();
    visit(tag >> 3, take_value(message, tag & 7));
  }
}

void for_each_value(std::string_view message, const auto& visit) {
  for_each_field(message, [&](uint64_t number, std::string_view value) {
    if (number == 1) visit(value);
  });
}

Feature parse_entry(std::string_view entry) {
  Feature feature;
  for_each_field(entry, [&](uint64_t number, std::string_view value) {
    if (number == 1) feature.name = value;
    if (number != 2) return;
    for_each_field(value, [&](uint64_t kind, std::string_view list) {
      if (kind > static_cast<uint64_t>(Feature::Kind::integers)) return;
      feature.kind = static_cast<Feature::Kind>(kind);
      feature.list = list;
    });
  });
  return feature;
}

}  // namespace

std::vector<std::string_view> Feature::strings() const {
  std::vector<std::string_view> values;
  if (kind == Kind::bytes) for_each_value(list, [&](std::string_view value) { values.push_back(value); });
  return values;
}

std::vector<float> Feature::floats() const {
  std::vector<float> values;
  if (kind != Kind::floats) return values;
  for_each_value(list, [&](std::string_view run) {
    if (run.size() % sizeof(float) != 0) refuse();
    const size_t before = values.size();
    values.resize(before + run.size() / sizeof(float));
    if (!run.empty()) std::memcpy(&values[before], run.data(), run.size());
  });
  return values;
}

std::vector<int64_t> Feature::integers() const {
  std::vector<int64_t> values;
  if (kind != Kind::integers) return values;
  for_each_value(list, [&](std::string_view run) {
    while (!run.empty()) values.push_back(static_cast<int64_t>(take_varint(run)));
  });
  return values;
}

std::vector<Feature> parse_example(std::string_view record) {
  std::vector<Feature> features;
  for_each_value(record, [&](std::string_view map) {
    for_each_value(map, [&](std::string_view entry) {
      if (features.size() == kMaxFeatures) throw InputError("it has more than {} features", kMaxFeatures);
      features.push_back(parse_entry(entry));
    });
  });
  if (features.empty()) refuse();
  // Of two with one name, the later counts.
  std::ranges::reverse(features);
  std::ranges::stable_sort(features, {}, &Feature::name);
  features.erase(std::ranges::unique(features, {}, &Feature::name).begin(), features.end());
  return features;
}

}  // namespace convoy
