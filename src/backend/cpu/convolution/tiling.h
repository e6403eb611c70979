#pragma once

#include "backend/cpu/convolution/correlation.h"
#include "backend/cpu/kernels/winograd.h"

namespace convoy::cpu {

/// How transformed tiles lie in memory: [tile][point][channel]. The transforms then read and write straight ahead, and
/// the matrix products, which have arithmetic to hide a prefetch behind, do the jumping.
struct TileLayout {
  int64_t channels = 0;
  int64_t point_pitch = 0;
  int64_t tile_pitch = 0;
  Triple strides{};

  TileLayout(const Triple& points, int64_t width);

  kernels::Block<float> at(float* tiles, int64_t index) const { return {tiles + index * tile_pitch, strides}; }
};

/// The tiles that cover the outputs of a window, numbered in row-major order over the batch.
struct Tiling {
  Sliding sliding;
  Triple points{};  ///< 6 along the axes that are transformed, and 1 where the kernel is 1.
  Triple size{};    ///< The outputs of a tile.
  Triple counts{};  ///< The tiles of a sample.

  explicit Tiling(const Sliding& window);
  static bool supports(const Sliding& sliding);

  int64_t tiles() const { return sliding.batch * volume(counts); }

  /// Transforms the inputs under some tiles, for products with weights or with output gradients.
  void load_inputs(const float* x, int64_t pitch, Range which, float* tiles, const TileLayout& layout) const;
  /// Transforms the gradients of the outputs of some tiles.
  void load_gradients(const float* dy, int64_t pitch, Range which, float* tiles, const TileLayout& layout) const;

  /// Calls visit(first pixel, pixels along the row, rows) for each plane of each row of tiles, where a tile at position
  /// p covers `span` pixels from p · step - pad, of a tensor with these extents.
  void for_each_strip(Range which, const Triple& extents, const Triple& step, const Triple& pad, const Triple& span,
                      const std::invocable<int64_t, int64_t, int64_t> auto& visit) const {
    Position position(which.begin, counts);
    for (int64_t left = which.size(); left > 0;) {
      const int64_t run = std::min(left, counts[2] - position.at[2]);
      Triple begin{};
      Triple end{};
      for (int axis = 0; axis < 3; ++axis) {
        const int64_t start = position.at[axis] * step[axis] - pad[axis];
        begin[axis] = std::max<int64_t>(start, 0);
        end[axis] = std::min(start + span[axis] + (axis == 2 ? (run - 1) * step[axis] : 0), extents[axis]);
      }
      for (; begin[0] < end[0]; ++begin[0]) {
        visit(position.sample * volume(extents) + dot(begin, strides_of(extents)), end[2] - begin[2],
              end[1] - begin[1]);
      }
      position.advance(run);
      left -= run;
    }
  }

  void prefetch_inputs(kernels::Prefetch& prefetch, const float* x, int64_t pitch, Range which) const;
  void prefetch_gradients(kernels::Prefetch& prefetch, const float* dy, int64_t pitch, Range which) const;
};

}  // namespace convoy::cpu
