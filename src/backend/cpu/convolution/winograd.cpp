#include "backend/cpu/convolution/winograd.h"

#include <algorithm>

#include "backend/cpu/convolution/tiling.h"
#include "backend/cpu/kernels/gemm.h"

namespace convoy::cpu {
namespace {

/// The floats that a thread can count on in its second-level cache, and in its share of the last level.
constexpr int64_t kNearFloats = 80'000;
constexpr int64_t kFarFloats = 1'000'000;
/// The channels of one panel whose weights are transformed together.
constexpr int64_t kWeightChunk = 32;

/// The transformed weights: [point][panel][channel][column of the panel].
struct TransformedWeights {
  Slot slot;
  int64_t panel_width;
  int64_t panel_floats;
  int64_t point_floats;

  static TransformedWeights add(Lowering& lowering, const Correlation& c, const Tiling& tiling) {
    const int64_t width = kernels::simd_widths().panel;
    const int64_t panels = ceil_div(c.columns, width);
    const int64_t point_floats = kernels::padded_pitch(panels * c.channels * width);
    const TransformedWeights u{lowering.temporary(volume(tiling.points) * point_floats), width, c.channels * width,
                               point_floats};

    const int64_t chunks =
        std::clamp(ceil_div(lowering.options().threads, panels), ceil_div(c.channels, kWeightChunk), c.channels);
    const int64_t chunk_floats = ceil_div(c.channels, chunks) * width + kLineFloats;
    lowering.add({lowering.divide(panels * chunks, 4 * volume(tiling.points) * chunk_floats),
                  [=, weights = lowering.input(1)](const Task& task) {
                    for (int64_t item = task.items.begin; item < task.items.end; ++item) {
                      const int64_t panel = item / chunks;
                      const Range ks = share_of(c.channels, item % chunks, chunks);
                      c.pack(task[weights], 0, ks, panel * width, width, chunk_floats, task.scratch);
                      kernels::winograd_evaluate({task.scratch, strides_of(c.sliding.kernel, chunk_floats)},
                                                 {task[u.slot] + panel * u.panel_floats + ks.begin * width,
                                                  strides_of(tiling.points, point_floats)},
                                                 tiling.points, c.sliding.kernel, ks.size() * width);
                    }
                  },
                  c.sliding.taps() * chunk_floats});
    return u;
  }
};

/// The three stages of a correlation, for some of its tiles.
struct Stages {
  Stages(Lowering& lowering, const Correlation& c, const Destination& to)
      : tiling(c.sliding),
        inputs(tiling.points, c.channels),
        products(tiling.points, c.columns),
        source(lowering.input_rows(0)),
        weights(TransformedWeights::add(lowering, c, tiling)),
        choices(to.choices) {
    for (int axis = 0; axis < 3; ++axis) {
      window[axis] = to.pools && tiling.size[axis] > 1 ? 2 : 1;
      stored_size[axis] = tiling.size[axis] / window[axis];
      stored_extents[axis] = c.sliding.output[axis] / window[axis];
    }
  }

  void load(const Task& task, Range tiles, float* v) const {
    tiling.load_inputs(task[source.slot], source.pitch, tiles, v, inputs);
  }

  void multiply(const Task& task, Range points, int64_t tiles, const float* v, float* m,
                kernels::Prefetch& prefetch) const {
    const float* u = task[weights.slot];
    kernels::gemm({.rows = tiles,
                   .columns = products.channels,
                   .depth = inputs.channels,
                   .a = v + points.begin * inputs.point_pitch,
                   .a_row = inputs.tile_pitch,
                   .b = u + points.begin * weights.point_floats,
                   .b_panel = weights.panel_floats,
                   .b_step = weights.panel_width,
                   .c = m + points.begin * products.point_pitch,
                   .c_row = products.tile_pitch,
                   .next_b = u + points.end % volume(tiling.points) * weights.point_floats,
                   .count = points.size(),
                   .a_next = inputs.point_pitch,
                   .b_next = weights.point_floats,
                   .c_next = products.point_pitch},
                  prefetch);
  }

  void prefetch_stores(kernels::Prefetch& prefetch, const kernels::Finish& finish, Range tiles) const {
    tiling.for_each_strip(
        tiles, stored_extents, stored_size, {}, stored_size, [&](int64_t first, int64_t length, int64_t rows) {
          prefetch_destination(prefetch, finish, {0, finish.channels}, first, length, rows, stored_extents[2]);
        });
  }

  void store(const Task& task, const kernels::Finish& finish, Range tiles, float* m) const {
    const int64_t channels = products.channels;
    const Triple strides = strides_of(stored_extents);
    Position position(tiles.begin, tiling.counts);
    for (int64_t i = 0; i < tiles.size(); ++i, position.advance()) {
      const Triple corner = times(position.at, stored_size);
      const int64_t first = position.sample * volume(stored_extents) + dot(corner, strides);
      Triple valid{};
      for (int axis = 0; axis < 3; ++axis)
        valid[axis] = std::min(stored_size[axis], stored_extents[axis] - corner[axis]);
      if (volume(valid) == 0) continue;  // A pooling drops an odd last row.

      const kernels::Block<float> tile = products.at(m, i);
      kernels::winograd_collect(tile, tiling.points, tiling.size, channels);
      if (volume(window) > 1) {
        uint8_t* own = choices ? reinterpret_cast<uint8_t*>(task[choices]) + first * channels : nullptr;
        kernels::pool_tile(tile, window, valid, channels, {own, strides_of(stored_extents, channels)});
      }
      for (int64_t d = 0; d < valid[0]; ++d) {
        kernels::finish(finish, {.values = tile.data + d * tile.strides[0],
                                 .pitch = tile.strides[2],
                                 .channels = {0, channels},
                                 .first = first + d * strides[0],
                                 .length = valid[2],
                                 .runs = valid[1],
                                 .run_step = strides[1],
                                 .run_pitch = tile.strides[1]});
      }
    }
  }

  Tiling tiling;
  TileLayout inputs;
  TileLayout products;
  Rows source;
  TransformedWeights weights;
  Slot choices;
  Triple window{};          ///< Of the pooling; ones if there is none.
  Triple stored_size{};     ///< Of a tile, after it.
  Triple stored_extents{};  ///< Of a sample, after it.
};

/// As many tiles as fit the second-level cache beside the weights, if some do; else enough that the weights, which then
/// come from further away, are used many times.
int64_t choose_block(const Stages& s) {
  const int64_t weight_floats = volume(s.tiling.points) * s.weights.point_floats;
  const int64_t fitting =
      (kNearFloats - weight_floats) / (s.inputs.tile_pitch + s.products.tile_pitch) / kernels::kTileRows;
  if (fitting >= 1) return std::min<int64_t>(fitting, 8) * kernels::kTileRows;
  return (weight_floats < kFarFloats ? 4 : 8) * kernels::kTileRows;
}

/// Each thread takes a block of tiles through all the stages, so that they stay in its cache; it reads all the weights
/// for every block.
void add_by_blocks(Lowering& lowering, const Stages& s, const Destination& to, int64_t block) {
  const int64_t points = volume(s.tiling.points);
  const int64_t tile_products = points * s.inputs.channels * s.products.channels;
  const int64_t tiles_per_thread = s.tiling.tiles() / lowering.options().threads;
  const Division::Limits limits{block, std::clamp<int64_t>(tiles_per_thread / (4 * block), 1, 16)};
  const Step step{.division = lowering.divide_products(s.tiling.tiles(), tile_products, limits),
                  .scratch_floats = block * (s.inputs.tile_pitch + s.products.tile_pitch)};
  to.add(lowering, step, [=](const Task& task, const kernels::Finish& finish) {
    float* v = task.scratch;
    float* m = v + block * s.inputs.tile_pitch;
    for_each_block(task.items, block, [&](Range tiles) {
      kernels::Prefetch prefetch;
      s.prefetch_stores(prefetch, finish, tiles);
      s.tiling.prefetch_inputs(prefetch, task[s.source.slot], s.source.pitch, tiles.next(s.tiling.tiles()));
      prefetch.pace(tiles.size() * tile_products);
      s.load(task, tiles, v);
      s.multiply(task, {0, points}, tiles.size(), v, m, prefetch);
      s.store(task, finish, tiles, m);
    });
  });
}

/// Each stage is a step over all the tiles, and threads share the products by point; so the weights are read once.
void add_by_stages(Lowering& lowering, const Stages& s, const Destination& to) {
  const int64_t tiles = s.tiling.tiles();
  const Slot v = lowering.temporary(tiles * s.inputs.tile_pitch);
  const Slot m = lowering.temporary(tiles * s.products.tile_pitch);
  lowering.add({lowering.divide(tiles, s.inputs.tile_pitch),
                [=](const Task& task) { s.load(task, task.items, task[v] + task.items.begin * s.inputs.tile_pitch); }});
  const int64_t tile_products = s.inputs.channels * s.products.channels;
  lowering.add({lowering.divide_products(volume(s.tiling.points) * tiles, tile_products, {.grain = tiles / 2}),
                [=](const Task& task) {
                  for_each_row(task.items, tiles, [&](int64_t point, Range own) {
                    kernels::Prefetch prefetch;
                    prefetch.add(task[v] + (point + 1) * s.inputs.point_pitch, s.inputs.channels, tiles,
                                 s.inputs.tile_pitch);
                    prefetch.pace(own.size() * tile_products);
                    s.multiply(task, {point, point + 1}, own.size(), task[v] + own.begin * s.inputs.tile_pitch,
                               task[m] + own.begin * s.products.tile_pitch, prefetch);
                  });
                }});
  to.add(lowering, {lowering.divide(tiles, s.products.tile_pitch)},
         [=](const Task& task, const kernels::Finish& finish) {
           s.store(task, finish, task.items, task[m] + task.items.begin * s.products.tile_pitch);
         });
}

}  // namespace

std::optional<double> WinogradConvolution::cost(const ConvolutionShape& shape, Pass pass) const {
  if (shape.groups != 1 || !Tiling::supports(shape.sliding)) return std::nullopt;
  const int64_t lanes = kernels::simd_widths().lanes;
  const Correlation c = Correlation::of(shape, pass)[0];
  const Tiling tiling(c.sliding);
  const auto channels = static_cast<double>(round_up(c.channels, lanes));
  const auto columns = static_cast<double>(round_up(c.columns, lanes));
  const double weights = pass == Pass::weight_gradient ? channels * static_cast<double>(c.columns)
                                                       : static_cast<double>(c.channels) * columns;
  const auto axes = static_cast<double>(std::ranges::count(tiling.points, kernels::kWinogradPoints));
  const double per_tile = weights + axes * kCachedFloatCost * (channels + columns);
  return static_cast<double>(volume(tiling.points)) *
         (static_cast<double>(tiling.tiles()) * per_tile + kStreamedFloatCost * weights);
}

bool WinogradConvolution::can_pool(const ConvolutionShape& shape, const Pooling& pooling) const {
  if (pooling.kind != Pooling::Kind::max || pooling.window != cubic_window(shape.spatial_axes, 2, 2)) return false;
  const Tiling tiling(shape.sliding);
  for (int axis = 3 - shape.spatial_axes; axis < 3; ++axis) {
    if (tiling.size[axis] % 2 != 0 || (pooling.round_up && shape.sliding.output[axis] % 2 != 0)) return false;
  }
  return true;
}

void WinogradConvolution::add_correlation(Lowering& lowering, const Correlation& correlation,
                                          const Destination& to) const {
  const Stages stages(lowering, correlation, to);
  const int64_t block = choose_block(stages);
  if (stages.tiling.tiles() >= block * lowering.options().threads) {
    add_by_blocks(lowering, stages, to, block);
  } else {
    add_by_stages(lowering, stages, to);
  }
}

}  // namespace convoy::cpu
