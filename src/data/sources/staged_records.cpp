#include "data/sources/staged_records.h"

#include <algorithm>

#include "data/sources/scratch.h"

namespace convoy {
namespace {

constexpr int64_t kWriteBytes = 1 << 20;
/// In order, a spill takes no more blocks once it has this size, and only the last two spills are kept.
constexpr int64_t kSpillBytes = 256 << 20;

}  // namespace

void StagedRecords::add(Range rows, Unpack unpack) {
  if (rows.size() > 0) blocks_.emplace_back(rows, std::move(unpack));
}

void StagedRecords::expect(const Source::Access& access) const {
  const std::scoped_lock lock(mutex_);
  access_ = access;
}

std::string_view StagedRecords::read(int64_t row, std::string& scratch) const {
  Block& block = *std::ranges::upper_bound(blocks_, row, {}, [](const Block& one) { return one.rows.end; });
  const std::shared_ptr<const Copy> copy = copy_with(block, row);
  const int64_t index = row - block.rows.begin;
  if (index >= std::ssize(copy->records)) throw InputError("{}", copy->error);
  const std::span<char> bytes = room_in(scratch, copy->records[index].size());
  copy->spill->file.read(copy->records[index].begin, bytes);
  return {bytes.data(), bytes.size()};
}

std::shared_ptr<const StagedRecords::Copy> StagedRecords::copy_with(Block& block, int64_t row) const {
  const std::scoped_lock unpacking(block.unpacking);
  std::unique_lock lock(mutex_);
  if (block.copy && !block.copy->lacks(row - block.rows.begin)) return block.copy;

  // One row from outside the share may be followed by others, so then all are kept.
  std::vector<bool> kept;
  if (const std::vector<bool>& share = access_.share; !share.empty() && share[row]) {
    kept.assign(share.begin() + block.rows.begin, share.begin() + block.rows.end);
  }
  const auto copy = std::make_shared<Copy>(current_spill());
  lock.unlock();
  fill(*copy, block, kept);
  lock.lock();
  return block.copy = copy;
}

std::shared_ptr<StagedRecords::Spill> StagedRecords::current_spill() const {
  if (spill_ && !(access_.in_order && spill_->size >= kSpillBytes)) return spill_;
  for (Block& block : blocks_) {
    if (block.copy && block.copy->spill != spill_) block.copy.reset();
  }
  return spill_ = std::make_shared<Spill>();
}

void StagedRecords::fill(Copy& copy, const Block& block, const std::vector<bool>& kept) {
  std::string pending;
  size_t placed = 0;  // The records from here on count from the start of `pending`.
  const auto flush = [&] {
    const int64_t offset = copy.spill->size.fetch_add(std::ssize(pending));
    copy.spill->file.write(offset, pending);
    pending.clear();
    for (Range& record : std::span(copy.records).subspan(std::exchange(placed, copy.records.size()))) {
      if (record.begin >= 0) record = {record.begin + offset, record.end + offset};
    }
  };
  try {
    block.unpack([&](std::string_view record) {
      if (std::ssize(copy.records) == block.rows.size()) throw InputError("its file holds more rows than it says");
      if (!kept.empty() && !kept[copy.records.size()]) return copy.records.push_back({-1, -1});
      copy.records.push_back({std::ssize(pending), std::ssize(pending) + std::ssize(record)});
      pending += record;
      if (std::ssize(pending) >= kWriteBytes) flush();
    });
    copy.error = "its file holds fewer rows than it says";
  } catch (const InputError& error) {
    copy.error = error.what();
  }
  flush();
  copy.records.shrink_to_fit();
}

}  // namespace convoy
