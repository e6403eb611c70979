#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "data/sources/cell.h"

namespace convoy {

/// Turns the names of classes or tags into numbers.
class ClassNames {
 public:
  static constexpr int64_t kMaxClasses = 1 << 20;
  static constexpr int64_t kMaxBytes = 64 << 20;

  /// For names whose order the data give.
  void assign(std::span<const std::string> names);
  /// For the label of each row. Throws an InputError beyond the limits.
  void add(const LabelNames& label);
  /// Numbers what was added in the order of its bytes, and completes the column.
  void describe(Source::Column& column);

  bool empty() const { return numbers_.empty(); }
  /// Throws an InputError unless the cell holds known names.
  void decode(const Cell& cell, const Source::Column& column, std::span<float> values) const;

 private:
  static constexpr int64_t kUnnumbered = -1;

  std::map<std::string, int64_t> numbers_;
  std::vector<std::string> names_;
  int64_t bytes_ = 0;
  bool are_tags_ = false;
};

}  // namespace convoy
