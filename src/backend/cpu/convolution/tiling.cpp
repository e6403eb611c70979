#include "backend/cpu/convolution/tiling.h"

#include <algorithm>

#include "backend/cpu/kernels/gemm.h"

namespace convoy::cpu {
namespace {

/// A channels-last tensor, from which tiles take blocks of `span` pixels.
struct Source {
  const float* data;
  int64_t pitch;
  int64_t batch;
  Triple extents;
  Triple span;
};

/// The block whose corner is at `corner` in a sample: in the tensor itself, if it lies within that even when channels
/// are read in whole vectors; else copied into the tile, with zeros for what is missing.
kernels::Block<const float> fetch(const Source& source, int64_t sample, const Triple& corner,
                                  const kernels::Block<float>& tile, int64_t channels) {
  const Triple strides = strides_of(source.extents, source.pitch);
  const int64_t sample_floats = source.extents[0] * strides[0];
  Triple begin{};
  Triple end{};
  for (int axis = 0; axis < 3; ++axis) {
    begin[axis] = std::max<int64_t>(-corner[axis], 0);
    end[axis] = std::min(source.span[axis], source.extents[axis] - corner[axis]);
  }
  const int64_t first = sample * sample_floats + dot(corner, strides) + dot(begin, strides);
  if (begin == Triple{} && end == source.span) {
    const int64_t last = first + dot({end[0] - 1, end[1] - 1, end[2] - 1}, strides);
    if (last + kLineFloats <= source.batch * sample_floats - source.pitch) return {source.data + first, strides};
  }
  kernels::winograd_fill({source.data + first, strides}, tile, source.span, begin, end, channels);
  return {tile.data, tile.strides};
}

}  // namespace

TileLayout::TileLayout(const Triple& points, int64_t width)
    : channels(width),
      point_pitch(channels < 128 ? round_up(channels, kernels::simd_widths().lanes) : kernels::padded_pitch(channels)),
      tile_pitch(kernels::padded_pitch(volume(points) * point_pitch)),
      strides(strides_of(points, point_pitch)) {}

Tiling::Tiling(const Sliding& window) : sliding(window) {
  for (int axis = 0; axis < 3; ++axis) {
    points[axis] = sliding.kernel[axis] > 1 ? kernels::kWinogradPoints : 1;
    size[axis] = points[axis] + 1 - sliding.kernel[axis];
    counts[axis] = ceil_div(sliding.output[axis], size[axis]);
  }
}

bool Tiling::supports(const Sliding& sliding) {
  return sliding.stride == Triple{1, 1, 1} && sliding.dilation == Triple{1, 1, 1} && sliding.taps() > 1 &&
         std::ranges::max(sliding.kernel) < kernels::kWinogradPoints;
}

void Tiling::load_inputs(const float* x, int64_t pitch, Range which, float* tiles, const TileLayout& layout) const {
  const Source source{x, pitch, sliding.batch, sliding.input, points};
  Position position(which.begin, counts);
  for (int64_t i = 0; i < which.size(); ++i, position.advance()) {
    const kernels::Block<float> tile = layout.at(tiles, i);
    const auto block = fetch(source, position.sample, sliding.corner(times(position.at, size)), tile, layout.channels);
    kernels::winograd_interpolate(block, tile, points, layout.channels);
  }
}

void Tiling::load_gradients(const float* dy, int64_t pitch, Range which, float* tiles, const TileLayout& layout) const {
  const Source source{dy, pitch, sliding.batch, sliding.output, size};
  Position position(which.begin, counts);
  for (int64_t i = 0; i < which.size(); ++i, position.advance()) {
    const kernels::Block<float> tile = layout.at(tiles, i);
    const auto block = fetch(source, position.sample, times(position.at, size), tile, layout.channels);
    kernels::winograd_evaluate(block, tile, points, size, layout.channels);
  }
}

void Tiling::prefetch_inputs(kernels::Prefetch& prefetch, const float* x, int64_t pitch, Range which) const {
  for_each_strip(which, sliding.input, size, sliding.pad, points, [&](int64_t first, int64_t length, int64_t rows) {
    prefetch.add(x + first * pitch, length * pitch, rows, sliding.input[2] * pitch);
  });
}

void Tiling::prefetch_gradients(kernels::Prefetch& prefetch, const float* dy, int64_t pitch, Range which) const {
  for_each_strip(which, sliding.output, size, {}, size, [&](int64_t first, int64_t length, int64_t rows) {
    prefetch.add(dy + first * pitch, length * pitch, rows, sliding.output[2] * pitch);
  });
}

}  // namespace convoy::cpu
