#include "data/sources/column_choice.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/words.h"

namespace convoy {
namespace {

using Names = std::span<const std::string_view>;

// Each list has the likeliest first.
constexpr auto kSampleNames = std::to_array<std::string_view>(
    {"data", "x", "image", "img", "image/encoded", "data_raw", "image_raw", "input", "features", "jpg", "jpeg", "png"});
constexpr auto kLabelNames = std::to_array<std::string_view>(
    {"label", "labels", "y", "target", "targets", "cls", "class", "image/class/label", "label_raw", "tags", "mask",
     "annotation", "segmentation", "seg", "image/segmentation/class/encoded"});
constexpr auto kIdNames = std::to_array<std::string_view>(
    {"id", "sample_id", "image_id", "key", "__key__", "file_name", "filename", "image/filename", "path"});

/// "mask.png" in a tar shard goes by "mask".
std::string plain_name(std::string_view name) { return lower_case(name.substr(0, name.find('.'))); }

class Choice {
 public:
  Choice(std::span<const StoredColumn> columns, const Opening& opening)
      : columns_(columns), opening_(opening), chosen_(opening.inputs.size()) {}

  void by_name() {
    const InputNames names = opening_.picks.empty() ? opening_.inputs : opening_.picks;
    for (size_t i = 0; i < std::min(names.size(), chosen_.size()); ++i) {
      chosen_[i] = find_free([&](const StoredColumn& column) { return column.name == names[i]; });
      if (!chosen_[i] && !opening_.picks.empty()) refuse(fmt::format("has no column {:?}", names[i]));
    }
  }

  void by_usual_name() {
    for (size_t i = 0; i < chosen_.size(); ++i) {
      const bool is_label = is_label_name(opening_.inputs[i]) || (i == 1 && chosen_.size() == 2);
      if (!is_label && i > 0) continue;
      for (const std::string_view name : is_label ? Names(kLabelNames) : Names(kSampleNames)) {
        if (chosen_[i]) break;
        chosen_[i] = find_free([&](const StoredColumn& column) { return plain_name(column.name) == name; });
      }
    }
  }

  void by_elimination() {
    const std::optional<size_t> id = find_id_column(columns_);
    for (size_t i = 0; i < chosen_.size(); ++i) {
      if (chosen_[i]) continue;
      const bool is_sample = i == 0 && !is_label_name(opening_.inputs[i]);
      std::vector<size_t> left;
      for (size_t c = 0; c < columns_.size(); ++c) {
        if (is_free(c) && c != id && !(is_sample && is_label_name(columns_[c].name))) left.push_back(c);
      }
      if (is_sample && left.size() > 1) std::erase_if(left, [&](size_t c) { return !columns_[c].holds_files; });
      if (left.size() == 1) chosen_[i] = left[0];
    }
  }

  std::vector<size_t> conclude() const {
    std::vector<size_t> chosen;
    std::vector<std::string_view> names;
    for (size_t i = 0; i < chosen_.size() && chosen_[i]; ++i) {
      chosen.push_back(*chosen_[i]);
      names.push_back(columns_[chosen.back()].name);
    }
    if (chosen.size() < opening_.required) {
      refuse(fmt::format("has no column that is plainly meant for input {:?}", opening_.inputs[chosen.size()]));
    }
    const InputNames filled = opening_.inputs.first(chosen.size());
    if (opening_.picks.empty() && !std::ranges::equal(names, filled)) {
      opening_.notify(
          fmt::format("{}: of the columns {}, {::?} fill the inputs {::?}", opening_.uri, listed(), names, filled));
    }
    return chosen;
  }

 private:
  bool is_free(size_t column) const { return std::ranges::count(chosen_, std::optional(column)) == 0; }

  std::optional<size_t> find_free(const auto& matches) const {
    for (size_t c = 0; c < columns_.size(); ++c) {
      if (is_free(c) && matches(columns_[c])) return c;
    }
    return std::nullopt;
  }

  std::string listed() const {
    constexpr size_t kMaxShown = 20;
    std::vector<std::string_view> names(std::min(columns_.size(), kMaxShown));
    for (size_t c = 0; c < names.size(); ++c) names[c] = std::string_view(columns_[c].name).substr(0, 100);
    return fmt::format("{::?}{}", names, names.size() < columns_.size() ? " and more" : "");
  }

  [[noreturn]] void refuse(const std::string& what) const {
    throw InputError("{}: {}; it has {}. Name one for each input, as in {}#SAMPLE+LABEL", opening_.uri, what, listed(),
                     opening_.uri);
  }

  std::span<const StoredColumn> columns_;
  const Opening& opening_;
  std::vector<std::optional<size_t>> chosen_;
};

}  // namespace

std::vector<StoredColumn> stored_columns(std::span<const TableField> fields) {
  std::vector<StoredColumn> columns;
  columns.reserve(fields.size());
  for (const TableField& field : fields) {
    columns.push_back({field.name, field.kind == TableField::Kind::file || field.is_list});
  }
  return columns;
}

bool is_label_name(std::string_view name) { return is_among(plain_name(name), kLabelNames); }

std::optional<size_t> find_id_column(std::span<const StoredColumn> columns) {
  for (const std::string_view name : kIdNames) {
    const auto found = std::ranges::find_if(columns, [&](const auto& one) { return lower_case(one.name) == name; });
    if (found != columns.end()) return found - columns.begin();
  }
  return std::nullopt;
}

std::vector<size_t> choose_columns(std::span<const StoredColumn> columns, const Opening& opening) {
  Choice choice(columns, opening);
  choice.by_name();
  choice.by_usual_name();
  choice.by_elimination();
  return choice.conclude();
}

}  // namespace convoy
