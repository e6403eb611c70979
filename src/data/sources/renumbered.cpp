#include "data/sources/renumbered.h"

#include <algorithm>
#include <map>

namespace convoy {
namespace {

class Renumbered final : public Source {
 public:
  Renumbered(std::unique_ptr<Source> stored, size_t column, const std::vector<std::string>& classes)
      : stored_(std::move(stored)), columns_(stored_->columns()), column_(column) {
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
      // A number that has no name, such as -1, is for the loss to refuse or to ignore.
      if (label.empty() || !(label[0] >= 0 && label[0] < static_cast<float>(numbers_.size()))) return;
      label[0] = static_cast<float>(numbers_[static_cast<size_t>(label[0])]);
      return;
    }
    std::vector<float> tags(numbers_.size());
    std::vector<std::span<float>> targets(values.begin(), values.end());
    targets[column_] = tags;
    stored_->read(row, targets, scratch);
    std::ranges::fill(label, 0);
    for (size_t i = 0; i < tags.size(); ++i) label[numbers_[i]] = tags[i];
  }

  std::string_view read_image(int64_t row, size_t column, std::string& scratch) const override {
    return stored_->read_image(row, column, scratch);
  }

  int64_t rows() const override { return stored_->rows(); }
  const std::vector<Column>& columns() const override { return columns_; }
  std::string locate(int64_t row, size_t column) const override { return stored_->locate(row, column); }
  std::string id(int64_t row) const override { return stored_->id(row); }
  std::string_view format() const override { return stored_->format(); }
  int64_t resident_bytes() const override { return stored_->resident_bytes(); }
  int64_t staged_bytes() const override { return stored_->staged_bytes(); }
  void expect(const Access& access) const override { stored_->expect(access); }

 private:
  std::unique_ptr<Source> stored_;
  std::vector<Column> columns_;
  size_t column_;
  std::vector<int64_t> numbers_;  ///< Of each stored class.
};

}  // namespace

std::unique_ptr<Source> renumbered(std::unique_ptr<Source> source, const std::vector<std::string>& classes) {
  const std::vector<Source::Column>& columns = source->columns();
  const auto named = std::ranges::find_if(columns, [](const auto& column) { return !column.classes.empty(); });
  if (classes.empty() || named == columns.end() || named->classes == classes) return source;
  return std::make_unique<Renumbered>(std::move(source), named - columns.begin(), classes);
}

}  // namespace convoy
