#include "backend/cpu/kernels/gather.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels/gather.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {
namespace {

void copy_rows_simd(const float* from, int64_t from_pitch, float* to, int64_t to_pitch, int64_t rows, int64_t width) {
  for (int64_t row = 0; row < rows; ++row, from += from_pitch, to += to_pitch) {
    for_each_vector(width, [&](int64_t i, auto lanes) { store(lanes.load(from + i), to + i); });
  }
}

/// For `count` windows, `step` floats apart, that lie inside the tensor with a vector to spare behind it. Pieces are
/// copied in whole vectors; the next piece overwrites the excess.
void gather_inside(const Gather& plan, const float* corner, int64_t step, int64_t count, float* rows, int64_t pitch) {
  for (const Gather::Piece& piece : plan.merged) {
    const float* from = corner + piece.from;
    float* to = rows + piece.to;
    const int64_t length = piece.length;
    if (length <= kLanes) {
      for (int64_t n = 0; n < count; ++n) store(load(from + n * step), to + n * pitch);
      continue;
    }
    for (int64_t n = 0; n < count; ++n, from += step, to += pitch) {
      for (int64_t i = 0; i < length; i += kLanes) store(load(from + i), to + i);
    }
  }
}

void gather_at_edge(const Gather& plan, const float* tensor, int64_t corner, const Triple& at, float* row) {
  const Sliding& s = plan.sliding;
  const std::array inside{s.taps_inside(0, at[0]), s.taps_inside(1, at[1]), s.taps_inside(2, at[2])};
  for (const Gather::Piece& piece : plan.taps) {
    if (inside[0].contains(piece.tap[0]) && inside[1].contains(piece.tap[1]) && inside[2].contains(piece.tap[2])) {
      copy_rows_simd(tensor + (corner + piece.from), 0, row + piece.to, 0, 1, piece.length);
    } else {
      for (int64_t i = 0; i < piece.length; i += kLanes) store(zeros(), row + piece.to + i);
    }
  }
}

void gather_simd(const Gather& plan, const float* tensor, Range pixels, float* rows, int64_t row_pitch) {
  if (plan.merged.empty()) return;
  const Sliding& s = plan.sliding;
  const Triple strides = strides_of(s.input, plan.pitch);
  const int64_t step = s.stride[2] * plan.pitch;
  const int64_t reach = plan.merged.back().from + plan.merged.back().length + kLanes;
  const std::array<Range, 3>& clear = plan.clear;

  Position position(pixels.begin, s.output);
  for (int64_t left = pixels.size(); left > 0;) {
    const Triple& at = position.at;
    const int64_t corner = position.sample * s.input[0] * strides[0] + dot(s.corner(at), strides);
    int64_t count = 0;
    if (clear[0].contains(at[0]) && clear[1].contains(at[1]) && clear[2].contains(at[2])) {
      count = std::min(left, clear[2].end - at[2]);
      while (count > 0 && corner + (count - 1) * step + reach > plan.readable) --count;
    }
    if (count > 0) {
      gather_inside(plan, tensor + corner, step, count, rows, row_pitch);
    } else {
      gather_at_edge(plan, tensor, corner, at, rows);
      count = 1;
    }
    position.advance(count);
    rows += count * row_pitch;
    left -= count;
  }
}

}  // namespace
}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu::kernels {

Gather::Gather(const Sliding& window, int64_t channels, int64_t pixel_pitch, Range chosen)
    : sliding(window), pitch(pixel_pitch), readable((sliding.input_pixels() - 1) * pitch + channels), columns(chosen) {
  for (int axis = 0; axis < 3; ++axis) clear[axis] = sliding.outputs_clear_of_padding(axis);
  const Triple strides = strides_of(sliding.input, pitch);
  for (int64_t column = columns.begin; column < columns.end; column += taps.back().length) {
    const Triple tap = Position(column / channels, sliding.kernel).at;
    const int64_t channel = column % channels;
    const Piece& piece = taps.emplace_back(tap, dot(times(tap, sliding.dilation), strides) + channel,
                                           column - columns.begin, std::min(channels - channel, columns.end - column));
    if (!merged.empty() && merged.back().from + merged.back().length == piece.from) {
      merged.back().length += piece.length;
    } else {
      merged.push_back(piece);
    }
  }
}

CONVOY_DISPATCH(gather, (const Gather& plan, const float* tensor, Range pixels, float* rows, int64_t row_pitch),
                (plan, tensor, pixels, rows, row_pitch))
CONVOY_DISPATCH(copy_rows,
                (const float* from, int64_t from_pitch, float* to, int64_t to_pitch, int64_t rows, int64_t width),
                (from, from_pitch, to, to_pitch, rows, width))

}  // namespace convoy::cpu::kernels
#endif
