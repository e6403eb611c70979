#pragma once

#include <cstdint>
#include <vector>

#include "als/ratings/numbering.h"
#include "als/ratings/share.h"
#include "core/shape.h"
#include "storage/scratch_file.h"

namespace convoy::als {

/// The rows that one thread has read, on the local disk. Their ids have that thread's own numbers, since the places of
/// ids are known only when all ranks have read all rows.
class Spool {
 public:
  Numbering users;
  Numbering items;

  /// With numbers from `users` and `items`.
  void add(Rating rating) {
    last_block_.push_back(rating);
    if (std::ssize(last_block_) == RatingsShare::kBlockRatings) write_block();
  }

  /// Ends the adding, and empties the numberings. The ids must include theirs.
  void settle(const Ids& all_users, const Ids& all_items);

  int64_t size() const { return written_; }
  int64_t blocks() const { return ceil_div(written_, RatingsShare::kBlockRatings); }
  std::vector<Rating> block(int64_t index) const;

 private:
  void write_block();

  ScratchFile file_;
  int64_t written_ = 0;
  std::vector<Rating> last_block_;
  std::vector<int32_t> user_places_;  ///< Of each number.
  std::vector<int32_t> item_places_;
};

}  // namespace convoy::als
