// Example { Features features = 1 }
// Features { map<string, Feature> feature = 1 }
// Feature { oneof { BytesList bytes_list = 1; FloatList float_list = 2; Int64List int64_list = 3 } }
// and each list has its values, packed or not, in field 1.

#include "data/sources/tf_example.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "storage/wire_reader.h"

namespace convoy {
namespace {

constexpr size_t kMaxFeatures = 1 << 16;
constexpr std::string_view kComplaint = "it is not a tf.train.Example";

using Field = WireReader::Field;

[[noreturn]] void refuse() { throw InputError("{}", kComplaint); }

void for_each_field(std::string_view message, const auto& visit) {
  for (WireReader reader(message, kComplaint); !reader.at_end();) visit(reader.take_field());
}

/// Calls `visit` with the bytes of each field 1. A packed run of floats and a single one look alike to it.
void for_each_value(std::string_view message, const auto& visit) {
  for_each_field(message, [&](const Field& field) {
    if (field.number != 1) return;
    if (field.type == WireReader::Type::varint) refuse();
    visit(field.payload);
  });
}

Feature parse_entry(std::string_view entry) {
  Feature feature;
  for_each_field(entry, [&](const Field& field) {
    if (field.number == 1) feature.name = field.payload;
    if (field.number != 2) return;
    for_each_field(field.payload, [&](const Field& list) {
      if (list.number > static_cast<uint64_t>(Feature::Kind::integers)) return;
      feature.kind = static_cast<Feature::Kind>(list.number);
      feature.list = list.payload;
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
  for_each_field(list, [&](const Field& field) {
    if (field.number != 1) return;
    if (field.type == WireReader::Type::varint) values.push_back(static_cast<int64_t>(field.integer));
    for (WireReader run(field.payload, kComplaint); !run.at_end();) {
      values.push_back(static_cast<int64_t>(run.take_varint()));
    }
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
