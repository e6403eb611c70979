#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "data/sources/class_names.h"
#include "data/sources/string_table.h"

namespace convoy {

/// The labels of a list, which only all of them together show to be numbers, the names of classes, or tags.
class TextLabels {
 public:
  /// Names a row in a message.
  using Locate = std::function<std::string(int64_t row)>;

  /// `headings` are those of the columns that make the label, if the list has a header. Tabs part those columns in
  /// `texts`. Throws an InputError if the labels are of no one kind.
  TextLabels(StringTable texts, std::span<const std::string> headings, const Locate& locate, const Notify& notify);

  /// Without its name.
  const Source::Column& column() const { return column_; }
  void read(int64_t row, std::span<float> values) const;
  int64_t resident_bytes() const { return texts_.resident_bytes(); }

 private:
  void take_as_names(const Locate& locate, const Notify& notify);
  LabelNames names_in(int64_t row) const;

  StringTable texts_;
  std::string separators_ = "\t,;|";  ///< Of tags.
  ClassNames names_;
  Source::Column column_;
};

}  // namespace convoy
