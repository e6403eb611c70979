#include "cli/json.h"

#include <nlohmann/json.hpp>

namespace convoy::cli {

Json::Json(double value) : text_(nlohmann::json(value).dump()) {}

Json::Json(const std::string& value)
    : text_(nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json::Json(const Scores& scores) {
  Members members;
  for (const Score& score : scores) members.emplace_back(score.name, score.value);
  *this = object(members);
}

Json Json::object(const Members& members) {
  std::string text;
  for (const auto& [name, value] : members) text += (text.empty() ? "" : ", ") + Json(name).text_ + ": " + value.text_;
  return encoded("{" + text + "}");
}

Json& Json::add(const std::string& name, const Json& value) {
  text_.insert(text_.size() - 1, ", " + Json(name).text_ + ": " + value.text_);
  return *this;
}

Json& Json::add(const Members& members) {
  for (const auto& [name, value] : members) add(name, value);
  return *this;
}

Json Json::encoded(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

}  // namespace convoy::cli
