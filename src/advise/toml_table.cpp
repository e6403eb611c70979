#include "advise/toml_table.h"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <cmath>
#include <ranges>

#include "storage/input_file.h"
#include "storage/text.h"

namespace convoy {
namespace {

constexpr int64_t kMaxBytes = 1 << 20;
/// It bounds how deep dotted keys nest, which the parser does not.
constexpr size_t kMaxLineBytes = 4096;

toml::table parse_file(const std::filesystem::path& file) {
  const std::optional<std::string> text = decode_text(read_file(file, kMaxBytes));
  if (!text) throw InputError("{}: it is not a text file", file.string());
  std::vector<std::string_view> lines;
  for (const auto line : std::views::split(*text, '\n')) {
    if (lines.emplace_back(line.begin(), line.end()).size() <= kMaxLineBytes) continue;
    throw InputError("{}:{}: the line is beyond the limit of {} bytes", file.string(), lines.size(), kMaxLineBytes);
  }
  try {
    if (toml::table table = toml::parse(*text); !table.empty()) return table;
    throw InputError("{}: it is empty", file.string());
  } catch (const toml::parse_error& error) {
    const size_t number = error.source().begin.line;
    const std::string_view line = number - 1 < lines.size() ? lines[number - 1] : "";
    if (!is_utf8(*text)) throw InputError("{}: it is not in UTF-8; save it so", file.string());
    if (const auto lookalike = find_lookalike(line))
      throw InputError("{}:{}: the line has {}", file.string(), number, *lookalike);
    throw InputError("{}:{}: {}", file.string(), number, error.description());
  }
}

std::optional<std::string> word_of(const toml::node& node) {
  if (node.is_string()) return node.value<std::string>();
  if (node.is_boolean()) return fmt::to_string(node.as_boolean()->get());
  if (node.is_integer()) return fmt::to_string(node.as_integer()->get());
  if (!node.is_floating_point()) return std::nullopt;
  const std::string text = fmt::to_string(node.as_floating_point()->get());
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace

struct TomlTable::Place {
  std::string file;
  std::string prefix;  ///< "network."
  std::shared_ptr<const toml::table> root;
  const toml::table* table = root.get();

  const toml::node* find(std::string_view key) const { return table != nullptr ? table->get(key) : nullptr; }
};

TomlTable::TomlTable(const std::filesystem::path& file)
    : place_(std::make_shared<Place>(Place{file.string(), "", std::make_shared<toml::table>(parse_file(file))})) {}

std::vector<std::string> TomlTable::keys() const {
  std::vector<std::string> keys;
  if (place_->table == nullptr) return keys;
  for (const auto& [key, node] : *place_->table) keys.emplace_back(key.str());
  std::ranges::sort(keys, std::less(), [&](const std::string& key) { return place_->find(key)->source().begin; });
  return keys;
}

void TomlTable::expect_only(const std::vector<std::string_view>& known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::count(known, key) == 0) refuse(key, fmt::format("is not one of {}", fmt::join(known, ", ")));
  }
}

bool TomlTable::has_table(std::string_view key) const {
  return place_->find(key) != nullptr && place_->find(key)->is_table();
}

TomlTable TomlTable::table(std::string_view key) const {
  const toml::node* node = place_->find(key);
  if (node != nullptr && !node->is_table()) refuse(key, "must be a table");
  return TomlTable(std::make_shared<const Place>(Place{place_->file, fmt::format("{}{}.", place_->prefix, key),
                                                       place_->root, node != nullptr ? node->as_table() : nullptr}));
}

std::optional<double> TomlTable::number(std::string_view key, double least, double most, bool is_whole) const {
  const toml::node* node = place_->find(key);
  if (node == nullptr) return std::nullopt;
  const double value = node->is_number() ? node->value<double>().value_or(NAN) : NAN;
  if (value >= least && value <= most && (!is_whole || value == std::floor(value))) return value;
  refuse(key, fmt::format("takes a {}number from {} to {}{}", is_whole ? "whole " : "", least, most,
                          node->is_string() ? ", without quotes or a unit" : ""));
}

std::optional<bool> TomlTable::truth(std::string_view key) const {
  const toml::node* node = place_->find(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is_boolean()) refuse(key, "is true or false");
  return node->as_boolean()->get();
}

std::optional<std::string> TomlTable::word(std::string_view key) const {
  const toml::node* node = place_->find(key);
  if (node != nullptr && !word_of(*node)) refuse(key, "takes a string or a number");
  return node != nullptr ? word_of(*node) : std::nullopt;
}

std::vector<std::string> TomlTable::words(std::string_view key) const {
  std::vector<std::string> words;
  const auto add = [&](const toml::node& node) {
    const std::optional<std::string> word = word_of(node);
    if (!word) refuse(key, "takes a list of strings or numbers");
    words.push_back(*word);
  };
  const toml::node* node = place_->find(key);
  if (node != nullptr && node->is_array()) std::ranges::for_each(*node->as_array(), add);
  if (node != nullptr && !node->is_array()) add(*node);
  return words;
}

void TomlTable::refuse_choice(std::string_view key, const std::string& name,
                              std::span<const std::string_view> names) const {
  refuse(key, fmt::format("is one of {}, not {:?}", fmt::join(names, ", "), name));
}

void TomlTable::refuse(std::string_view key, std::string_view problem) const {
  const toml::node* node = place_->find(key);
  throw InputError("{}{}: {}{} {}", place_->file, node != nullptr ? fmt::format(":{}", node->source().begin.line) : "",
                   place_->prefix, key, problem);
}

}  // namespace convoy
