#include "data/sources/json_labels.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "data/sources/column_choice.h"

namespace convoy {
namespace {

using nlohmann::json;

constexpr int kVersion = 1;
constexpr int kMaxDepth = 32;
constexpr size_t kMaxBytes = 64 << 20;

json parse(std::string_view text) {
  if (text.size() > kMaxBytes) throw InputError("its JSON has {} bytes; the limit is {}", text.size(), kMaxBytes);
  const auto limit_depth = [](int depth, json::parse_event_t, const json&) {
    if (depth > kMaxDepth) throw InputError("its JSON nests more than {} deep", kMaxDepth);
    return true;
  };
  json value = json::parse(text, limit_depth, false);
  if (value.is_discarded()) throw InputError("its JSON is damaged");
  return value;
}

/// Null if there is none.
const json& member(const json& object, const std::string& key) {
  static const json none;
  return object.contains(key) ? object[key] : none;
}

bool is_list_of(const json& value, bool (json::*is_kind)() const) {
  return value.is_array() && std::ranges::all_of(value, is_kind);
}

std::vector<std::string> names_in(const json& value) {
  return is_list_of(value, &json::is_string) ? value.get<std::vector<std::string>>() : std::vector<std::string>{};
}

Cell label_of(const json& value) {
  const json list = value.is_array() ? value : json::array({value});
  if (is_list_of(list, &json::is_string)) return LabelNames{names_in(list), value.is_array()};
  if (!is_list_of(list, &json::is_number)) throw InputError("its label is not a number, a name or a list of either");
  return Numbers{list.get<std::vector<float>>(), is_list_of(list, &json::is_number_integer)};
}

}  // namespace

std::string encode_classes(const std::vector<std::string>& classes) {
  return json{{"version", kVersion}, {"classes", classes}}.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::vector<std::string> decode_classes(std::string_view text) {
  const json value = parse(text);
  if (member(value, "version") != kVersion) throw InputError("its names of classes are from a later release of Convoy");
  return names_in(member(value, "classes"));
}

std::vector<std::string> hugging_face_classes(std::string_view text, const std::string& column) {
  const json value = parse(text);
  const json feature = member(member(member(value, "info"), "features"), column);
  if (feature.is_array() && feature.size() == 1) return names_in(member(feature[0], "names"));
  return names_in(member(feature.contains("feature") ? feature["feature"] : feature, "names"));
}

Cell label_in_json(std::string_view text) {
  const json value = parse(text);
  if (!value.is_object()) return label_of(value);
  if (value.contains("label")) return label_of(value["label"]);
  for (const auto& [key, label] : value.items()) {
    if (is_label_name(key)) return label_of(label);
  }
  throw InputError("its JSON has no key \"label\"");
}

}  // namespace convoy
