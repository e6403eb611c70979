#include "run/settings.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "core/error.h"
#include "core/names.h"
#include "storage/checksum.h"

namespace convoy {
namespace {

constexpr std::string_view kFormat = "convoy run";

}  // namespace

std::string Settings::to_json() const {
  const nlohmann::ordered_json json = {
      {"format", kFormat},        {"version", kVersion},   {"net", net},
      {"iterations", iterations}, {"batch", batch},        {"global_batch", global_batch},
      {"workers", hosts.size()},  {"threads", threads},    {"hosts", hosts},
      {"settings", identity},     {"kind", name_of(kind)}, {"device", device},
      {"backend", backend},       {"precision", precision}};
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

Settings Settings::from_json(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("format") != kFormat) throw InputError("another program wrote it");
    if (const int version = json.at("version"); version != kVersion) {
      throw InputError("it has format version {}, and this release reads version {}", version, kVersion);
    }
    const std::string kind_name = json.value("kind", "net");
    const std::optional<RunKind> known_kind = value_named<RunKind>(kind_name);
    if (!known_kind) throw InputError("its kind of run, {:.40?}, is unknown; use a later release of Convoy", kind_name);
    return {.net = json.at("net"),
            .iterations = json.at("iterations"),
            .batch = json.at("batch"),
            .global_batch = json.at("global_batch"),
            .threads = json.at("threads"),
            .hosts = json.at("hosts"),
            .identity = json.at("settings"),
            .kind = *known_kind,
            .device = json.value("device", "cpu"),
            .backend = json.value("backend", "native"),
            .precision = json.value("precision", "fp32")};
  } catch (const nlohmann::json::exception&) {
    throw InputError("it is damaged, or another program wrote it");
  }
}

bool is_fingerprint(const std::string& name) {
  return std::set<std::string>{"net", "transform_param", "data", "validation data", "weights", "class names"}.contains(
      name);
}

std::vector<std::string> Settings::changes_since(const Settings& earlier) const {
  const std::map<std::string, std::string> in_words = {{"net", "layers in its net"},
                                                       {"transform_param", "preprocessing or transform_param"}};
  const auto with_defaults = [this](std::map<std::string, std::string> parts) {
    parts.insert(defaults.begin(), defaults.end());
    return parts;
  };
  std::vector<std::string> changes;
  const std::map<std::string, std::string> before = with_defaults(earlier.identity);
  for (const auto& [name, value] : with_defaults(identity)) {
    const auto found = before.find(name);
    if (found == before.end()) {
      if (name == "weights") changes.emplace_back("it did not start from weights");
    } else if (found->second != value) {
      changes.push_back(is_fingerprint(name)
                            ? fmt::format("it had other {}", in_words.contains(name) ? in_words.at(name) : name)
                            : fmt::format("{} was {} and is now {}", name, found->second, value));
    }
  }
  return changes;
}

std::string fingerprint(const std::vector<std::string>& names) {
  Checksum sum;
  sum.add(fmt::to_string(names));
  return sum.hex();
}

}  // namespace convoy
