#pragma once

#include <fmt/ranges.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/caffe/caffe.pb.h"
#include "formats/caffe/prototxt.h"
#include "formats/caffe/text.h"

namespace convoy::caffe {

/// Checks of a solver's fields. Each notes a problem against the line or the override that the field comes from, and
/// returns the value all the same, so that the user hears of all problems at once.
struct SolverFields {
  const proto::SolverParameter& spec;
  const Prototxt& text;
  Findings& findings;

  /// By the user, rather than by a built-in recipe.
  bool is_written(const std::string& field) const { return text.is_written(spec, field); }

  void require(bool holds, const std::string& field, std::string_view what) const {
    if (!holds) findings.problem(text.where(spec, field), fmt::format("{} {}", field, what));
  }

  int64_t at_least(int64_t least, const std::string& field, int64_t value) const {
    require(value >= least, field, fmt::format("must be at least {}, not {}", least, value));
    return value;
  }

  float not_negative(const std::string& field, float value) const {
    require(value >= 0, field, "must not be negative");
    return value;
  }

  float positive(const std::string& field, float value) const {
    require(value > 0, field, "must be above 0");
    return value;
  }

  float fraction(const std::string& field, float value) const {
    require(value >= 0 && value < 1, field, fmt::format("must be at least 0 and below 1, not {}", value));
    return value;
  }

  template <typename Enum>
  Enum choice(const std::string& field, const std::string& value) const {
    constexpr auto kNames = names_of(Enum{});
    const std::optional<Enum> found = value_named_like<Enum>(value);
    require(found.has_value(), field, fmt::format("must be one of {}, not \"{}\"", fmt::join(kNames, ", "), value));
    return found.value_or(Enum{});
  }

  /// Returns `is_used`, and tells of a field that was written in vain.
  bool uses(const std::string& field, bool is_used, std::string_view setting) const {
    if (!is_used && is_written(field)) {
      findings.notice(text.where(spec, field), fmt::format("{} has no effect with {}", field, setting));
    }
    return is_used;
  }
};

}  // namespace convoy::caffe
