#include "data/sources/class_names.h"

#include <algorithm>

namespace convoy {

void ClassNames::assign(std::span<const std::string> names) {
  names_.assign(names.begin(), names.end());
  for (int64_t i = 0; i < std::ssize(names); ++i) numbers_.emplace(names[i], i);
}

void ClassNames::add(const LabelNames& label) {
  are_tags_ |= label.is_list || label.names.size() != 1;
  for (const std::string& name : label.names) {
    if (name.empty() || !numbers_.emplace(name, kUnnumbered).second) continue;
    bytes_ += std::ssize(name);
    if (std::ssize(numbers_) <= kMaxClasses && bytes_ <= kMaxBytes) continue;
    throw InputError("there are more than {} classes, or {} MiB of their names; are these labels?", kMaxClasses,
                     kMaxBytes >> 20);
  }
}

void ClassNames::describe(Source::Column& column) {
  for (auto& [name, number] : numbers_) {
    if (number != kUnnumbered) continue;
    number = std::ssize(names_);
    names_.push_back(name);
  }
  if (names_.empty()) throw InputError("all labels are empty");
  column.classes = std::move(names_);
  column.holds_tags = are_tags_;
  column.shape = are_tags_ ? Shape{std::ssize(column.classes)} : Shape{};
  column.type = kWholeNumbers;
}

void ClassNames::decode(const Cell& cell, const Source::Column& column, std::span<float> values) const {
  const auto* label = std::get_if<LabelNames>(&cell);
  if (label == nullptr || (!column.holds_tags && label->names.size() != 1)) {
    throw InputError("it does not hold a class's name, as the first sample does");
  }
  std::ranges::fill(values, 0);
  for (const std::string& name : label->names) {
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) throw InputError("{:?} is not the name of a class", name.substr(0, 100));
    if (column.holds_tags) {
      values[found->second] = 1;
    } else {
      values[0] = static_cast<float>(found->second);
    }
  }
}

}  // namespace convoy
