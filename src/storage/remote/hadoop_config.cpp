#include "storage/remote/hadoop_config.h"

#include <algorithm>
#include <pugixml.hpp>
#include <ranges>

#include "core/environment.h"
#include "core/error.h"
#include "core/words.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/uri.h"

namespace convoy::remote {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxFileBytes = 16 << 20;
constexpr int kMaxFiles = 256;
constexpr int kMaxDepth = 16;
constexpr int kMaxSubstitutions = 20;  // As in Hadoop.

std::string_view local_name(const pugi::xml_node& node) {
  const std::string_view name = node.name();
  return name.substr(name.find(':') + 1);
}

/// A child element's text, which comments and CDATA may divide, or else an attribute.
std::string field(const pugi::xml_node& property, const char* name) {
  std::string text = property.child(name).empty() ? property.attribute(name).value() : "";
  for (const pugi::xml_node& piece : property.child(name).children()) text += piece.value();
  return std::string(trimmed(text));
}

}  // namespace

HadoopConfig HadoopConfig::of_host() {
  if (const std::string chosen = environment::variable("HADOOP_CONF_DIR"); !chosen.empty()) return HadoopConfig(chosen);
  const std::string home = environment::variable("HADOOP_HOME");
  return HadoopConfig(home.empty() ? "/etc/hadoop/conf" : home + "/etc/hadoop");
}

HadoopConfig::HadoopConfig(fs::path folder) : folder_(std::move(folder)) {
  if (is_remote(folder_)) throw InputError("HADOOP_CONF_DIR must be a local folder");
  for (const char* name : {"core-site.xml", "hdfs-site.xml"}) {
    if (is_there(folder_ / name)) read(folder_ / name, 0);
  }
}

void HadoopConfig::read(const fs::path& file, int depth) {  // NOLINT(misc-no-recursion)
  if (++files_ > kMaxFiles) throw InputError("{}: more than {} files are included", file.string(), kMaxFiles);
  const std::string text = read_file(file, kMaxFileBytes);
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_buffer(text.data(), text.size()); !result) {
    const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, result.offset), '\n');
    throw InputError("{}:{}: it is not well-formed XML: {}", file.string(), line, result.description());
  }
  take(document, file, depth);
}

void HadoopConfig::take(const pugi::xml_node& parent, const fs::path& file, int depth) {  // NOLINT(misc-no-recursion)
  if (depth > kMaxDepth)
    throw InputError("{}: elements and inclusions nest more than {} deep", file.string(), kMaxDepth);
  for (const pugi::xml_node& node : parent.children()) {
    if (local_name(node) == "configuration") take(node, file, depth + 1);
    if (local_name(node) == "include") include(node, file, depth + 1);
    if (local_name(node) != "property") continue;
    const std::string name = field(node, "name");
    if (finals_.contains(name)) continue;
    if (std::string value = field(node, "value"); !value.empty()) values_[name] = std::move(value);
    if (field(node, "final") == "true") finals_.insert(name);
  }
}

void HadoopConfig::include(const pugi::xml_node& node, const fs::path& file, int depth) {  // NOLINT(misc-no-recursion)
  const fs::path other = path_from(file.parent_path(), node.attribute("href").value());
  if (!is_remote(other) && is_file(other)) return read(other, depth);
  const pugi::xml_node fallback = node.find_child([](const auto& child) { return local_name(child) == "fallback"; });
  if (!fallback) throw InputError("{}: it includes {}, which is no local file", file.string(), other.string());
  take(fallback, file, depth);
}

/// What ${reference} stands for. One that is unknown stays as it is.
std::string HadoopConfig::lookup(const std::string& reference) const {
  if (reference == "user.name") return environment::login_name();
  if (reference.starts_with("env.")) {
    const size_t dash = reference.find('-');
    std::string value = environment::variable(reference.substr(4, reference.find_first_of(":-") - 4).c_str());
    if (!value.empty()) return value;
    if (dash != std::string::npos) return reference.substr(dash + 1);
  }
  const auto found = values_.find(reference);
  return found != values_.end() ? found->second : "${" + reference + "}";
}

std::string HadoopConfig::get(const std::string& name) const {
  const auto found = values_.find(name);
  std::string value = found != values_.end() ? found->second : "";
  for (int round = 0; round <= kMaxSubstitutions; ++round) {
    // The innermost comes first.
    const size_t close = value.find('}', value.find("${"));
    if (close == std::string::npos) return value;
    const size_t open = value.rfind("${", close);
    const std::string reference = value.substr(open + 2, close - open - 2);
    const std::string replacement = lookup(reference);
    if (replacement == value.substr(open, close - open + 1)) return value;
    value.replace(open, close - open + 1, replacement);
  }
  throw InputError("{}: {} takes more than {} substitutions of variables", folder_.string(), name, kMaxSubstitutions);
}

std::vector<std::string> HadoopConfig::items(const std::string& name) const {
  const std::string list = get(name);
  const std::vector<std::string_view> words = words_of(list, ",");
  return {words.begin(), words.end()};
}

std::vector<std::string> HadoopConfig::names_starting(const std::string& prefix) const {
  std::vector<std::string> names;
  for (const std::string& name : std::views::keys(values_)) {
    if (name.starts_with(prefix)) names.push_back(name);
  }
  return names;
}

}  // namespace convoy::remote
