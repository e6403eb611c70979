#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "advise/diagnosis.h"

namespace convoy::tune {

using Words = std::vector<std::string>;

struct Parameter {
  std::string name;
  Words values;
  size_t initial = 0;       ///< The value that the job has without tuning.
  bool is_ordered = false;  ///< Whether neighbouring values act alike.
  /// What a later value (1) or an earlier one (−1) is a remedy for. Cores that go unused count as `idle`.
  std::map<Bottleneck, int> relieves;

  bool operator==(const Parameter&) const = default;
};

/// For each parameter, the index of a value.
using Setting = std::vector<size_t>;

struct Space {
  std::vector<Parameter> parameters;

  /// The number of its settings.
  double size() const;
  Setting initial() const;
  /// The settings in turn, with the last parameter changing fastest.
  Setting at(uint64_t index) const;

  const Parameter* find(std::string_view name) const;
  /// None if there is no such parameter.
  std::optional<std::string> value(const Setting& setting, std::string_view name) const;
  /// Formats as "threads=4 codec=zstd". A brief one leaves out the parameters of one value, unless all are such.
  std::string describe(const Setting& setting, bool is_brief = false) const;

  /// Throws an InputError if there is one of its name, or it is beyond the limits.
  void add(Parameter parameter);

  bool operator==(const Space&) const = default;
};

/// The first value is the initial one. Numbers and sizes are put in order, and the name tells what they may relieve.
Parameter make_parameter(std::string name, Words values);
/// From "NAME=a,b,c".
Parameter parse_parameter(std::string_view text);
/// docs/tuning.md has the file.
Space read_space(const std::filesystem::path& file);

/// Puts each value in the place of its {NAME}. Other braces stay, and so do any within the values.
Words fill_in(Words words, const std::map<std::string, std::string>& values);

}  // namespace convoy::tune
