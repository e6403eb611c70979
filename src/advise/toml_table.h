#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/names.h"

namespace convoy {

/// A table of a TOML file, however that was saved. What is absent is empty. What is of the wrong type is an InputError
/// that names the file, the line and the key.
class TomlTable {
 public:
  explicit TomlTable(const std::filesystem::path& file);

  /// In the file's order.
  std::vector<std::string> keys() const;
  void expect_only(const std::vector<std::string_view>& known) const;

  bool has_table(std::string_view key) const;
  TomlTable table(std::string_view key) const;
  std::optional<double> number(std::string_view key, double least, double most, bool is_whole = false) const;
  std::optional<bool> truth(std::string_view key) const;
  /// A string, or a number or a truth value as a command would take it.
  std::optional<std::string> word(std::string_view key) const;
  /// An array of those, or just one.
  std::vector<std::string> words(std::string_view key) const;

  /// Words that name values of an enumeration.
  template <typename Enum>
  std::vector<Enum> choices(std::string_view key) const {
    std::vector<Enum> values;
    for (const std::string& name : words(key)) values.push_back(named<Enum>(key, name));
    return values;
  }
  template <typename Enum>
  std::optional<Enum> choice(std::string_view key) const {
    const std::optional<std::string> name = word(key);
    return name ? std::optional<Enum>(named<Enum>(key, *name)) : std::nullopt;
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view problem) const;

 private:
  struct Place;
  explicit TomlTable(std::shared_ptr<const Place> place) : place_(std::move(place)) {}

  template <typename Enum>
  Enum named(std::string_view key, const std::string& name) const {
    const std::optional<Enum> value = value_named<Enum>(name);
    if (!value) refuse_choice(key, name, names_of(Enum{}));
    return *value;
  }
  [[noreturn]] void refuse_choice(std::string_view key, const std::string& name,
                                  std::span<const std::string_view> names) const;

  std::shared_ptr<const Place> place_;
};

}  // namespace convoy
