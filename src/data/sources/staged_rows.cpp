#include "data/sources/staged_rows.h"

#include <algorithm>
#include <string>

#include "core/shape.h"

namespace convoy {

size_t StagedRows::add(Array array) {
  array.block_rows = std::clamp<int64_t>(array.block_rows, 1, std::max<int64_t>(1, array.rows));
  const int64_t pieces = ceil_div(array.block_rows, std::max<int64_t>(1, kMaxBlockBytes / array.row_bytes));
  const int64_t piece_rows = ceil_div(array.block_rows, pieces);
  entries_.push_back({.array = std::move(array), .piece_rows = piece_rows});
  return entries_.size() - 1;
}

int64_t StagedRows::offset_of(Entry& entry, int64_t row) const {
  const Array& array = entry.array;
  const int64_t block = row - row % array.block_rows;
  const int64_t first = row - (row - block) % entry.piece_rows;

  const std::scoped_lock lock(mutex_);
  const auto in_share = [&](int64_t one) { return !share_.empty() && share_[array.first_row + one]; };
  auto found = entry.pieces.find(first);
  if (found == entry.pieces.end() || !(found->second.is_whole || in_share(row))) {
    const Range rows{first, std::min({first + entry.piece_rows, block + array.block_rows, array.rows})};
    std::string bytes(rows.size() * array.row_bytes, '\0');
    array.unpack(rows, bytes);
    if (!file_) file_.emplace();
    const Piece piece{.offset = file_size_, .is_whole = !in_share(row)};
    if (piece.is_whole) file_->write(piece.offset, bytes);
    for (int64_t i = 0; i < rows.size() && !piece.is_whole; ++i) {
      const int64_t start = i * array.row_bytes;
      if (in_share(first + i))
        file_->write(piece.offset + start, std::string_view(bytes).substr(start, array.row_bytes));
    }
    found = entry.pieces.insert_or_assign(first, piece).first;
    file_size_ += std::ssize(bytes);
  }
  return found->second.offset + (row - first) * array.row_bytes;
}

void StagedRows::read(size_t array, int64_t row, std::span<char> bytes) const {
  const int64_t offset = offset_of(entries_[array], row);
  file_->read(offset, bytes);  // NOLINT(bugprone-unchecked-optional-access): offset_of has made it.
}

int64_t StagedRows::resident_bytes() const {
  int64_t bytes = 0;
  for (const Entry& entry : entries_) bytes = std::max(bytes, entry.piece_rows * entry.array.row_bytes);
  return bytes;
}

int64_t StagedRows::staged_bytes() const {
  int64_t bytes = 0;
  for (const Entry& entry : entries_) bytes += entry.array.rows * entry.array.row_bytes;
  return bytes;
}

void StagedRows::expect(const Source::Access& access) const {
  const std::scoped_lock lock(mutex_);
  if (access.share == share_) return;
  share_ = access.share;
  for (Entry& entry : entries_) std::erase_if(entry.pieces, [](const auto& piece) { return !piece.second.is_whole; });
}

}  // namespace convoy
