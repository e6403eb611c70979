#include "backend/cpu/memory_planner.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "backend/cpu/pages.h"

namespace convoy::cpu {
namespace {

/// The spare line keeps large buffers, whose sizes are multiples of a page, from starting in the same cache set.
int64_t footprint(const Buffer& buffer) { return round_up(buffer.floats, kLineFloats) + kLineFloats; }

/// `placed` is sorted by offset.
int64_t find_gap(const Buffer& buffer, const std::vector<const Buffer*>& placed) {
  int64_t end = 0;
  int64_t best = -1;
  int64_t best_size = std::numeric_limits<int64_t>::max();
  for (const Buffer* other : placed) {
    if (other->stages.end <= buffer.stages.begin || buffer.stages.end <= other->stages.begin) continue;
    if (const int64_t size = other->offset - end; size >= footprint(buffer) && size < best_size) {
      best = end;
      best_size = size;
    }
    end = std::max(end, other->offset + footprint(*other));
  }
  return best >= 0 ? best : end;
}

}  // namespace

int64_t plan_memory(std::span<Buffer> buffers) {
  std::vector<Buffer*> waiting;
  for (Buffer& buffer : buffers) {
    if (buffer.kind == Buffer::Kind::arena) waiting.push_back(&buffer);
  }
  std::ranges::stable_sort(waiting, std::greater(), &Buffer::floats);

  std::vector<const Buffer*> placed;
  int64_t size = 0;
  for (Buffer* buffer : waiting) {
    buffer->offset = find_gap(*buffer, placed);
    placed.insert(std::ranges::upper_bound(placed, buffer->offset, {}, &Buffer::offset), buffer);
    size = std::max(size, buffer->offset + footprint(*buffer));
  }
  return size;
}

}  // namespace convoy::cpu
