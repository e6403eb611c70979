#pragma once

#include <concepts>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "record/metrics.h"

namespace convoy::cli {

/// A JSON value, encoded. Numbers that are not finite become null, and bytes that are not UTF-8 become U+FFFD.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json() = default;
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto value) : text_(std::to_string(value)) {}
  Json(double value);
  Json(const std::string& value);
  Json(const char* value) : Json(std::string(value)) {}
  Json(const std::filesystem::path& value) : Json(value.string()) {}
  Json(const Scores& scores);
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  static Json object(const Members& members);
  template <typename T>
  static Json array(const std::vector<T>& items) {
    std::string text;
    for (const T& item : items) text += (text.empty() ? "" : ", ") + Json(item).text_;
    return encoded("[" + text + "]");
  }

  /// These append to an object that has members already.
  Json& add(const std::string& name, const Json& value);
  Json& add(const Members& members);

  const std::string& text() const { return text_; }

 private:
  static Json encoded(std::string text);

  std::string text_ = "null";
};

Json array_of(const auto& items, const auto& convert) {
  std::vector<Json> values;
  values.reserve(std::size(items));
  for (const auto& item : items) values.push_back(convert(item));
  return Json::array(values);
}

}  // namespace convoy::cli
