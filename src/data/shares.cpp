#include "data/shares.h"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <utility>

#include "data/dataset.h"
#include "data/row_hasher.h"
#include "data/sources/renumbered.h"
#include "storage/checksum.h"

namespace convoy {
namespace {

using nlohmann::json;
using Columns = std::vector<Source::Column>;

/// As CBOR, since the names of classes need not be UTF-8.
std::vector<json> gather(Collective& ranks, const json& own) {
  std::string bytes;
  json::to_cbor(own, bytes);
  std::vector<json> all;
  all.reserve(ranks.size());
  for (const std::string& part : ranks.gather_all(bytes)) all.push_back(json::from_cbor(part));
  return all;
}

json describe_column(const Source& source, size_t index) {
  const Source::Column& column = source.columns()[index];
  const ImageHeader image = column.holds_images ? first_image_header(source, index) : ImageHeader{};
  return {{"name", column.name},
          {"shape", column.shape.dims()},
          {"may_lack_channel", column.may_lack_channel},
          {"images", column.holds_images},
          {"masks", column.holds_masks},
          {"tags", column.holds_tags},
          {"classes", column.classes},
          {"type", {column.type.kind, column.type.bytes}},
          {"stored_name", column.stored_name},
          {"first_image", {image.height, image.width, image.channels}}};
}

Source::Column column_in(const json& column) {
  return {.name = column["name"],
          .shape = Shape(column["shape"].get<std::vector<int64_t>>()),
          .may_lack_channel = column["may_lack_channel"],
          .holds_images = column["images"],
          .holds_masks = column["masks"],
          .holds_tags = column["tags"],
          .classes = column["classes"],
          .type = {column["type"][0], column["type"][1]},
          .stored_name = column["stored_name"]};
}

/// What must be the same in all parts.
std::string kind_of(const Source::Column& column) {
  if (column.holds_images) return column.holds_masks ? "masks" : "images";
  if (column.holds_tags) return "tags";
  return column.classes.empty() ? fmt::format("arrays of shape {}", column.shape) : "names";
}

/// Takes the column as each rank that has rows describes it.
Source::Column agree_on(const std::vector<std::pair<int, json>>& parts, size_t index) {
  Source::Column agreed = column_in(parts.front().second[index]);
  std::set<std::string> names;
  bool names_differ = false;
  for (const auto& [rank, columns] : parts) {
    const Source::Column other = column_in(columns[index]);
    if (kind_of(other) != kind_of(agreed)) {
      throw InputError("input {:?} gets {} on rank {}, but {} on rank {}; all samples must be alike", agreed.name,
                       kind_of(agreed), parts.front().first, kind_of(other), rank);
    }
    names.insert(other.classes.begin(), other.classes.end());
    names_differ |= other.classes != agreed.classes;
  }
  if (names_differ) agreed.classes.assign(names.begin(), names.end());
  if (agreed.holds_tags) agreed.shape = {std::ssize(agreed.classes)};
  return agreed;
}

/// A sum, so that it does not matter how the rows were dealt.
uint64_t sum_of_checksums(const Source& source) {
  RowHasher hasher(source);
  uint64_t total = 0;
  for (int64_t row = 0; row < source.rows(); ++row) {
    Checksum sum;
    hasher.add(row, sum);
    total += std::stoull(sum.hex(), nullptr, 16);
  }
  return total;
}

class SharedTable final : public Source {
 public:
  SharedTable(std::unique_ptr<Source> own, Columns columns, Shares shares)
      : own_(std::move(own)), columns_(std::move(columns)), shares_(std::move(shares)) {}

  int64_t rows() const override { return shares_.rows.back().end; }
  const Columns& columns() const override { return columns_; }
  const Shares* shares() const override { return &shares_; }
  int64_t resident_bytes() const override { return own_ ? own_->resident_bytes() : 0; }

  void read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const override {
    const int64_t index = own_index(row);
    own_->read(index, values, scratch);
  }

  std::string_view read_image(int64_t row, size_t column, std::string& scratch) const override {
    const int64_t index = own_index(row);
    return own_->read_image(index, column, scratch);
  }

  /// A row's place in a share tells its owner little, so the id comes too. Messages about a whole column point to row
  /// 0, and must be the same on all ranks.
  std::string locate(int64_t row, size_t column) const override {
    if (row == 0 || !shares_.own().contains(row))
      return fmt::format("row {} of input {:?}", row, columns_[column].name);
    const int64_t index = own_index(row);
    const std::string id = own_->id(index);
    return own_->locate(index, column) + (id == std::to_string(index) ? "" : fmt::format(" (id {:?})", id));
  }

 private:
  int64_t own_index(int64_t row) const {
    if (!shares_.own().contains(row)) throw InputError("row {} is in the share of another rank", row);
    return row - shares_.own().begin;
  }

  std::unique_ptr<Source> own_;
  Columns columns_;
  Shares shares_;
};

}  // namespace

std::unique_ptr<Source> join_shares(std::unique_ptr<Source> own, Collective& ranks) {
  json part = {{"rows", own ? own->rows() : 0}, {"columns", json::array()}};
  for (size_t i = 0; own && i < own->columns().size(); ++i) part["columns"].push_back(describe_column(*own, i));

  Shares shares{.ranks = &ranks};
  std::vector<std::pair<int, json>> filled;
  for (const json& other : gather(ranks, part)) {
    const int64_t first = shares.rows.empty() ? 0 : shares.rows.back().end;
    if (other["rows"] != 0) filled.emplace_back(static_cast<int>(shares.rows.size()), other["columns"]);
    shares.rows.push_back({first, first + other["rows"].get<int64_t>()});
  }
  if (filled.empty()) throw InputError("no rank has any samples in its share");

  Columns columns;
  for (const json& column : filled.front().second) {
    columns.push_back(agree_on(filled, columns.size()));
    const json& image = column["first_image"];
    shares.first_images.push_back({image[0], image[1], image[2]});
  }
  const auto named = std::ranges::find_if(columns, [](const auto& column) { return !column.classes.empty(); });
  if (own && named != columns.end()) own = renumbered(std::move(own), named->classes);
  for (size_t i = 0; own && i < columns.size(); ++i) {
    if (own->columns()[i].classes == columns[i].classes) continue;
    throw InputError("only one input can take names from shares; give numbers for {:?}", columns[i].name);
  }

  uint64_t total = 0;
  for (const json& sum : gather(ranks, own ? sum_of_checksums(*own) : 0)) total += sum.get<uint64_t>();
  shares.fingerprint = fmt::format("{:016x}", total);
  return std::make_unique<SharedTable>(std::move(own), std::move(columns), std::move(shares));
}

}  // namespace convoy
