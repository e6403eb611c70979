#include "data/sources/renumbered.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/words.h"

namespace convoy {
namespace {

/// A source of which one column is read in another way.
class Relabelled : public Source {
 public:
  Relabelled(std::unique_ptr<Source> stored, size_t column)
      : stored_(std::move(stored)), columns_(stored_->columns()), column_(column) {}

  std::string_view read_image(int64_t row, size_t column, std::string& scratch) const override {
    return stored_->read_image(row, column, scratch);
  }

  int64_t rows() const override { return stored_->rows(); }
  const std::vector<Column>& columns() const override { return columns_; }
  std::string locate(int64_t row, size_t column) const override { return stored_->locate(row, column); }
  std::string id(int64_t row) const override { return stored_->id(row); }
  std::string_view format() const override { return stored_->format(); }
  int64_t resident_bytes() const override { return stored_->resident_bytes(); }
  bool is_remote() const override { return stored_->is_remote(); }
  int64_t staged_bytes() const override { return stored_->staged_bytes(); }
  void expect(const Access& access) const override { stored_->expect(access); }
  const Shares* shares() const override { return stored_->shares(); }

 protected:
  /// Fills the other columns, and returns this one as it is stored.
  std::vector<float> read_stored(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const {
    std::vector<float> label(stored_->columns()[column_].shape.elements());
    std::vector<std::span<float>> targets(values.begin(), values.end());
    targets[column_] = label;
    stored_->read(row, targets, scratch);
    return label;
  }

  std::unique_ptr<Source> stored_;
  std::vector<Column> columns_;
  size_t column_;
};

class Renumbered final : public Relabelled {
 public:
  Renumbered(std::unique_ptr<Source> stored, size_t column, const std::vector<std::string>& classes,
             std::optional<int64_t> ignore_label)
      : Relabelled(std::move(stored), column), ignored_(ignore_label) {
    std::map<std::string_view, int64_t> known;
    for (int64_t i = 0; i < std::ssize(classes); ++i) known.emplace(classes[i], i);
    Column& labels = columns_[column];
    for (const std::string& name : labels.classes) {
      if (!known.contains(name)) {
        throw InputError("has the class {:?}, which is not among the {} of the training data, {:?} to {:?}", name,
                         classes.size(), classes.front(), classes.back());
      }
      numbers_.push_back(known.at(name));
    }
    labels.classes = classes;
    if (labels.holds_tags) labels.shape = {std::ssize(classes)};
  }

  void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const override {
    const std::span<float> label = values[column_];
    if (label.empty() || !columns_[column_].holds_tags) {
      stored_->read(row, values, scratch);
      if (!label.empty()) label[0] = class_of(label[0], row);
      return;
    }
    const std::vector<float> tags = read_stored(row, values, scratch);
    std::ranges::fill(label, 0);
    for (size_t i = 0; i < tags.size(); ++i) label[numbers_[i]] = tags[i];
  }

 private:
  float class_of(float number, int64_t row) const {
    const auto classes = static_cast<float>(columns_[column_].classes.size());
    // A number that is no class in either numbering, such as -1, is for the loss to refuse or to ignore.
    if (!(number >= 0) || number != std::trunc(number)) return number;
    if (number < static_cast<float>(numbers_.size())) return static_cast<float>(numbers_[static_cast<size_t>(number)]);
    if (number >= classes || (ignored_ && number == static_cast<float>(*ignored_))) return number;
    throw InputError("{}: label {} has no name, since these data name only the labels 0 to {}", locate(row, column_),
                     number, numbers_.size() - 1);
  }

  std::vector<int64_t> numbers_;  ///< Of each stored class.
  std::optional<int64_t> ignored_;
};

/// The class that each stored number stands for.
using Meanings = std::map<float, int64_t>;

/// Empty unless each name is another integer.
Meanings meanings_by_name(std::span<const std::string> names) {
  Meanings meanings;
  for (const std::string& name : names) {
    const std::optional<int64_t> number = as_number<int64_t>(name);
    if (!number || !meanings.emplace(static_cast<float>(*number), std::ssize(meanings)).second) return {};
  }
  return meanings;
}

Meanings meanings_by_position(int64_t classes) {
  Meanings meanings;
  for (int64_t i = 0; i < classes; ++i) meanings.emplace(static_cast<float>(i), i);
  return meanings;
}

class TaskLabels final : public Relabelled {
 public:
  TaskLabels(std::unique_ptr<Source> stored, size_t column, const Task& task, Meanings meanings)
      : Relabelled(std::move(stored), column), meanings_(std::move(meanings)), ignored_(task.ignore_label) {
    Column& labels = columns_[column];
    labels.classes = task.classes;
    labels.holds_tags = task.kind == Task::Kind::tags;
    if (labels.holds_tags) labels.shape = {std::ssize(task.classes)};
  }

  void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const override {
    const std::span<float> label = values[column_];
    if (label.empty()) return stored_->read(row, values, scratch);
    const std::vector<float> numbers = read_stored(row, values, scratch);
    if (columns_[column_].holds_tags) {
      std::ranges::fill(label, 0);
      for (const float number : numbers) label[class_of(number, row)] = 1;
    } else {
      const bool is_ignored = ignored_ && numbers[0] == static_cast<float>(*ignored_);
      label[0] = is_ignored ? numbers[0] : static_cast<float>(class_of(numbers[0], row));
    }
  }

 private:
  int64_t class_of(float number, int64_t row) const {
    const auto found = meanings_.find(number);
    if (found != meanings_.end() && found->first == number) return found->second;  // NaN finds any.
    throw InputError("{}: label {} is not among the {} classes of the training data, whose names go from {} to {}",
                     locate(row, column_), number, meanings_.size(), meanings_.begin()->first,
                     meanings_.rbegin()->first);
  }

  Meanings meanings_;
  std::optional<int64_t> ignored_;
};

}  // namespace

std::unique_ptr<Source> renumbered(std::unique_ptr<Source> source, const std::vector<std::string>& classes,
                                   std::optional<int64_t> ignore_label) {
  const std::vector<Source::Column>& columns = source->columns();
  const auto named = std::ranges::find_if(columns, [](const auto& column) { return !column.classes.empty(); });
  if (classes.empty() || named == columns.end() || named->classes == classes) return source;
  return std::make_unique<Renumbered>(std::move(source), named - columns.begin(), classes, ignore_label);
}

bool are_integers(std::span<const std::string> names) { return !meanings_by_name(names).empty(); }

std::unique_ptr<Source> labelled_for(const std::optional<Task>& task, std::unique_ptr<Source> source) {
  if (!task || task->classes.empty()) return source;
  const auto stored = std::ranges::find(source->columns(), task->labels, &Source::Column::name);
  if (stored == source->columns().end() || stored->holds_images || stored->holds_tags) return source;

  const int64_t classes = std::ssize(task->classes);
  const int64_t numbers = stored->shape.elements();
  // As many numbers as there are tags are a 0 or a 1 for each.
  const bool lists_tags = task->kind == Task::Kind::tags && stored->shape.rank() <= 1 && numbers < classes;
  Meanings meanings;
  if (!stored->classes.empty()) {
    if (lists_tags) meanings = meanings_by_position(classes);
  } else if (lists_tags || (task->kind == Task::Kind::classes && numbers == 1)) {
    meanings = meanings_by_name(task->classes);
  }
  if (meanings.empty()) return source;
  const size_t column = stored - source->columns().begin();
  return std::make_unique<TaskLabels>(std::move(source), column, *task, std::move(meanings));
}

}  // namespace convoy
