#include "data/feeds.h"

#include <fmt/ranges.h>

#include <filesystem>
#include <ranges>
#include <vector>

#include "core/error.h"
#include "data/shares.h"
#include "storage/input_file.h"
#include "storage/staging/far_file.h"
#include "storage/staging/stage.h"
#include "storage/uri.h"

namespace convoy {
namespace {

using Names = std::vector<std::string>;

class SideBySide final : public Source {
 public:
  explicit SideBySide(Notify notify) : notify_(std::move(notify)) {}

  void add(const std::string& uri, std::span<const std::string> inputs, const SourceOptions& options) {
    add(uri, open_source(uri, inputs, notify_, options));
  }

  /// One source for all inputs, or one for each. Returns false if the list is neither.
  bool add_each(const Names& uris, std::span<const std::string> inputs, const SourceOptions& options) {
    if (uris.size() == 1) {
      add(uris[0], inputs, options);
      return true;
    }
    if (uris.size() != inputs.size()) return false;
    if (auto paired = uris.size() == 2 ? open_images_and_masks(uris[0], uris[1], inputs, notify_) : nullptr) {
      add(uris[0], std::move(paired));
      return true;
    }
    for (size_t i = 0; i < uris.size(); ++i) add(uris[i], inputs.subspan(i, 1), options);
    return true;
  }

  void add(const std::string& uri, std::unique_ptr<Source> part) {
    if (part->rows() == 0) throw InputError("{}: has no samples", uri);
    if (parts_.empty()) first_uri_ = uri;
    is_remote_ |= convoy::is_remote(uri);
    if (is_far(uri)) {
      notify_(fmt::format("{}: its files {}", uri, staging::describe_stage()));
    }
    if (!parts_.empty() && part->rows() != rows()) {
      throw InputError("{} has {} samples, but {} has {}; a net's sources are read in step, so they must agree", uri,
                       part->rows(), first_uri_, rows());
    }
    columns_.insert(columns_.end(), part->columns().begin(), part->columns().end());
    parts_.push_back(std::move(part));
  }

  int64_t rows() const override { return parts_.front()->rows(); }
  const std::vector<Column>& columns() const override { return columns_; }

  void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const override {
    for (const auto& part : parts_) {
      part->read(row, values.first(part->columns().size()), scratch);
      values = values.subspan(part->columns().size());
    }
  }

  std::string_view read_image(int64_t row, size_t column, std::string& scratch) const override {
    const auto [part, own] = find(column);
    return part->read_image(row, own, scratch);
  }

  std::string locate(int64_t row, size_t column) const override {
    const auto [part, own] = find(column);
    return part->locate(row, own);
  }

  int64_t resident_bytes() const override {
    int64_t bytes = 0;
    for (const auto& part : parts_) bytes += part->resident_bytes();
    return bytes;
  }

  std::string id(int64_t row) const override { return parts_.front()->id(row); }
  std::string_view format() const override { return parts_.front()->format(); }

  bool is_remote() const override { return is_remote_; }

  int64_t staged_bytes() const override {
    int64_t bytes = 0;
    for (const auto& part : parts_) bytes += part->staged_bytes();
    return bytes;
  }

  void expect(const Access& access) const override {
    for (const auto& part : parts_) part->expect(access);
  }

 private:
  /// The part that has a column, and the column's number there.
  std::pair<const Source*, size_t> find(size_t column) const {
    auto part = parts_.begin();
    for (; column >= (*part)->columns().size(); ++part) column -= (*part)->columns().size();
    return {part->get(), column};
  }

  Notify notify_;
  std::vector<std::unique_ptr<Source>> parts_;
  std::vector<Column> columns_;
  std::string first_uri_;
  bool is_remote_ = false;
};

Names inputs_of(std::span<const Feed> feeds) {
  Names inputs;
  for (const Feed& feed : feeds) {
    for (const Feed::Column& column : feed.columns) inputs.push_back(column.input);
  }
  return inputs;
}

void add_list(SideBySide& table, const std::string& list, std::span<const Feed> feeds,
              const std::optional<Task>& task) {
  const Names uris = split_uris(list);
  const Names inputs = inputs_of(feeds);
  if (table.add_each(uris, inputs, options_of(feeds, task))) return;
  if (uris.size() != feeds.size()) {
    throw InputError("{}: lists {} sources, but the net's inputs are {::?}; give one source, or one for each input",
                     list, uris.size(), inputs);
  }
  for (size_t i = 0; i < uris.size(); ++i) {
    table.add(uris[i], inputs_of(feeds.subspan(i, 1)), options_of(feeds.subspan(i, 1), task));
  }
}

}  // namespace

SourceOptions options_of(std::span<const Feed> feeds, const std::optional<Task>& task) {
  SourceOptions options = {.root = feeds.front().root};
  if (task) {
    options.classes = task->classes;
    options.ignore_label = task->ignore_label;
  }
  for (const Feed& feed : feeds) {
    for (const Feed::Column& column : feed.columns) {
      if (column.stored && !column.stored->name.empty()) options.frame.emplace(column.input, *column.stored);
    }
  }
  return options;
}

std::unique_ptr<Source> open_feeds(std::span<const Feed> feeds, const std::string& replacement, const Notify& notify,
                                   const std::optional<Task>& task, Collective* ranks) {
  if (inputs_of(feeds).empty()) throw InputError("the net has no inputs that data could fill");
  auto table = std::make_unique<SideBySide>(notify);
  if (replacement.starts_with(kShareScheme)) {
    if (ranks == nullptr) throw InputError("{}: only train takes data in shares", replacement);
    const std::string own = replacement.substr(kShareScheme.size());
    if (InputFile(own).size() == 0) return join_shares(nullptr, *ranks);
    add_list(*table, own, feeds, task);
    return join_shares(std::move(table), *ranks);
  }
  if (!replacement.empty()) {
    add_list(*table, replacement, feeds, task);
    return table;
  }
  for (const Feed& feed : feeds) {
    in_context(format_as(feed.origin), [&] {
      if (!feed.refusal.empty()) throw InputError("{}", feed.refusal);
      if (feed.source.empty()) throw InputError("the net does not say where its data are; give them with --data");
      add_list(*table, feed.source, {&feed, 1}, task);
    });
  }
  return table;
}

std::unique_ptr<Source> open_samples(const std::string& list, const Notify& notify) {
  const Names uris = split_uris(list);
  const Names inputs{"data", "label"};
  auto table = std::make_unique<SideBySide>(notify);
  if (table->add_each(uris, inputs, {.optional_inputs = 1})) return table;
  throw InputError("{}: lists {} sources; give one, or one of samples and one of labels", list, uris.size());
}

}  // namespace convoy
