#include "als/ratings/results.h"

#include <algorithm>

#include "als/ratings/csv_writer.h"
#include "data/writers/writers.h"
#include "storage/atomic_file.h"
#include "storage/text.h"
#include "storage/uri.h"

namespace convoy::als {
namespace {

using Type = TableColumn::Type;

/// Whether some id goes beyond ASCII, and is in UTF-8.
bool has_unicode(const Ids* ids) {
  for (int32_t place = 0; ids != nullptr && ids->is_text() && place < ids->size(); ++place) {
    const std::string id = ids->text(place);
    if (std::ranges::any_of(id, [](unsigned char c) { return c >= 0x80; })) return is_utf8(id);
  }
  return false;
}

/// Puts ids in the place of their places.
class ResultWriter final : public TableWriter {
 public:
  ResultWriter(const std::filesystem::path& path, std::vector<ResultColumn> columns) : columns_(std::move(columns)) {
    const std::string extension = extension_of(path);
    is_csv_ = extension == ".csv";
    std::vector<TableColumn> stored;
    stored.reserve(columns_.size());
    for (const auto& [name, type, ids] : columns_) {
      stored.push_back({name, ids == nullptr ? type : is_spelled(*ids) ? Type::text : Type::int64});
    }
    if (path.has_parent_path()) create_folder(path.parent_path());
    if (is_csv_) {
      file_ = open_csv_writer(path, stored, std::ranges::any_of(columns_, has_unicode, &ResultColumn::ids));
    } else {
      file_ = extension == ".jsonl" ? open_json_lines_writer(path, stored) : open_parquet_writer(path, stored);
    }
  }

  void append(int64_t rows, std::span<const TableValues> columns) override {
    std::vector<TableValues> values(columns.begin(), columns.end());
    std::vector<std::vector<std::string>> texts(columns.size());
    std::vector<std::vector<int64_t>> integers(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      const Ids* ids = columns_[i].ids;
      if (ids == nullptr) continue;
      const auto places = std::get<std::span<const int64_t>>(columns[i]).first(rows);
      if (is_spelled(*ids)) {
        texts[i].resize(places.size());
        std::ranges::transform(places, texts[i].begin(), [&](int64_t place) { return spell(*ids, place); });
        values[i] = texts[i];
      } else {
        integers[i].resize(places.size());
        std::ranges::transform(places, integers[i].begin(), [&](int64_t place) { return ids->integers()[place]; });
        values[i] = integers[i];
      }
    }
    file_->append(rows, values);
  }

  void commit() override { file_->commit(); }

 private:
  bool is_spelled(const Ids& ids) const { return is_csv_ || ids.is_text(); }

  /// Only CSV can hold bytes that are not UTF-8.
  std::string spell(const Ids& ids, int64_t place) const {
    std::string text = ids.text(static_cast<int32_t>(place));
    return is_csv_ ? std::move(text) : escape_non_utf8(text);
  }

  std::vector<ResultColumn> columns_;
  bool is_csv_ = false;
  std::unique_ptr<TableWriter> file_;
};

}  // namespace

std::unique_ptr<TableWriter> open_results(const std::filesystem::path& path, std::vector<ResultColumn> columns) {
  return std::make_unique<ResultWriter>(path, std::move(columns));
}

}  // namespace convoy::als
