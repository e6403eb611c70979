#include <algorithm>

#include "backend/cpu/convolution/partial_gradients.h"
#include "backend/cpu/convolution/tiling.h"
#include "backend/cpu/convolution/winograd.h"
#include "backend/cpu/kernels/gemm.h"
#include "backend/cpu/kernels/transpose.h"

namespace convoy::cpu {
namespace {

/// A thread's own sums pay only while they stay in the last-level cache beside a block of tiles.
constexpr int64_t kMaxOwnSumFloats = 700'000;
constexpr int64_t kBlockFloats = 500'000;
/// Shared sums are read and written once for this many tiles, on a few threads.
constexpr int64_t kRoundTiles = 256;

/// At each point, sums[o, i] = Σ over tiles of gradients[tile, o] · inputs[tile, i]. The row of sums for one output
/// channel is a tile again, which a last transform takes to that channel's weights.
struct Stages {
  Stages(Lowering& lowering, const ConvolutionShape& shape)
      : tiling(shape.sliding),
        inputs(tiling.points, shape.inputs),
        gradients(tiling.points, shape.outputs),
        dy(lowering.input_rows(0)),
        x(lowering.input_rows(1)),
        panel(kernels::simd_widths().panel) {}

  void load(const Task& task, Range tiles, float* v, float* g) const {
    tiling.load_inputs(task[x.slot], x.pitch, tiles, v, inputs);
    tiling.load_gradients(task[dy.slot], dy.pitch, tiles, g, gradients);
  }

  kernels::Gemm product(Range points, Range outputs, int64_t tiles, const float* v, const float* g, float* sums) const {
    return {.rows = outputs.size(),
            .columns = inputs.channels,
            .depth = tiles,
            .a = g + points.begin * gradients.point_pitch + outputs.begin,
            .a_row = 1,
            .a_step = gradients.tile_pitch,
            .b = v + points.begin * inputs.point_pitch,
            .b_panel = panel,
            .b_step = inputs.tile_pitch,
            .c = sums + outputs.begin * inputs.tile_pitch + points.begin * inputs.point_pitch,
            .c_row = inputs.tile_pitch,
            .next_b = v + points.end * inputs.point_pitch,
            .count = points.size(),
            .a_next = gradients.point_pitch,
            .b_next = inputs.point_pitch,
            .c_next = inputs.point_pitch};
  }

  int64_t tile_floats() const { return inputs.tile_pitch + gradients.tile_pitch; }
  int64_t sum_floats() const { return gradients.channels * inputs.tile_pitch; }

  PartialGradients allocate_sums(Lowering& lowering, int64_t parts) const {
    return {lowering.temporary(parts * sum_floats()), parts, gradients.channels, inputs.tile_pitch};
  }

  Tiling tiling;
  TileLayout inputs;
  TileLayout gradients;
  Rows dy;
  Rows x;
  int64_t panel;
};

/// Each thread has sums of its own, and adds blocks of tiles to them while those are in its cache.
PartialGradients add_by_blocks(Lowering& lowering, const Stages& s) {
  const int64_t points = volume(s.tiling.points);
  const Division division = lowering.divide_products(
      s.tiling.tiles(), points * s.inputs.channels * s.gradients.channels, {.tasks_per_worker = 1});
  const PartialGradients sums = s.allocate_sums(lowering, division.tasks());
  const int64_t block = std::clamp<int64_t>(kBlockFloats / s.tile_floats(), 24, 48);
  lowering.add({division,
                [=](const Task& task) {
                  float* v = task.scratch;
                  float* g = v + block * s.inputs.tile_pitch;
                  for_each_block(task.items, block, [&](Range tiles) {
                    const Range next = tiles.next(task.items.end);
                    kernels::Prefetch prefetch;
                    s.tiling.prefetch_inputs(prefetch, task[s.x.slot], s.x.pitch, next);
                    if (s.dy.pitch == s.gradients.channels)
                      s.tiling.prefetch_gradients(prefetch, task[s.dy.slot], s.dy.pitch, next);
                    prefetch.pace(points * tiles.size() * s.inputs.channels * s.gradients.channels);
                    s.load(task, tiles, v, g);
                    kernels::Gemm product =
                        s.product({0, points}, {0, sums.rows}, tiles.size(), v, g, sums.row(task, task.index, 0));
                    product.accumulate = tiles.begin > task.items.begin;
                    kernels::gemm(product, prefetch);
                  });
                },
                block * s.tile_floats()});
  return sums;
}

/// Adds a round of tiles to the one set of sums: all are transformed, and then threads share the products by point.
void add_round(Lowering& lowering, const Stages& s, Range tiles, Slot v, Slot g, const PartialGradients& sums) {
  lowering.add({lowering.divide(tiles.size(), s.tile_floats()), [=](const Task& task) {
                  s.load(task, {tiles.begin + task.items.begin, tiles.begin + task.items.end},
                         task[v] + task.items.begin * s.inputs.tile_pitch,
                         task[g] + task.items.begin * s.gradients.tile_pitch);
                }});
  const int64_t items = volume(s.tiling.points) * sums.rows;
  lowering.add({lowering.divide_products(items, tiles.size() * s.inputs.channels, {.grain = sums.rows / 2}),
                [=](const Task& task) {
                  for_each_row(task.items, sums.rows, [&](int64_t point, Range outputs) {
                    kernels::Gemm product =
                        s.product({point, point + 1}, outputs, tiles.size(), task[v], task[g], task[sums.slot]);
                    product.accumulate = tiles.begin > 0;
                    kernels::Prefetch prefetch;
                    prefetch.add(task[g] + (point + 1) * s.gradients.point_pitch, sums.rows, tiles.size(),
                                 s.gradients.tile_pitch);
                    prefetch.pace(product.multiplications());
                    kernels::gemm(product, prefetch);
                  });
                }});
}

PartialGradients add_by_rounds(Lowering& lowering, const Stages& s) {
  const int64_t rounds = ceil_div(s.tiling.tiles(), std::max(kRoundTiles, 16 * int64_t{lowering.options().threads}));
  const int64_t most = ceil_div(s.tiling.tiles(), rounds);
  const Slot v = lowering.temporary(most * s.inputs.tile_pitch);
  const Slot g = lowering.temporary(most * s.gradients.tile_pitch);
  const PartialGradients sums = s.allocate_sums(lowering, 1);
  for (int64_t round = 0; round < rounds; ++round)
    add_round(lowering, s, share_of(s.tiling.tiles(), round, rounds), v, g, sums);
  return sums;
}

}  // namespace

void WinogradConvolution::add_weight_gradient(Lowering& lowering, const ConvolutionShape& shape) const {
  const Stages s(lowering, shape);
  const bool own_sums_pay = s.sum_floats() <= kMaxOwnSumFloats &&
                            lowering.options().threads * s.sum_floats() < s.tiling.tiles() * s.tile_floats();
  const PartialGradients sums = own_sums_pay ? add_by_blocks(lowering, s) : add_by_rounds(lowering, s);

  const Triple kernel = shape.sliding.kernel;
  const int64_t taps = volume(kernel);
  lowering.add({lowering.divide(sums.rows, sums.parts * sums.pitch), [=, dw = lowering.output(0)](const Task& task) {
                  const int64_t channels = s.inputs.channels;
                  for (int64_t o = task.items.begin; o < task.items.end; ++o) {
                    const kernels::Block<float> tile{sums.sum_row(task, o), s.inputs.strides};
                    kernels::winograd_collect(tile, s.tiling.points, kernel, channels);
                    for (Position row(0, {kernel[0], kernel[1], 1}); row.sample == 0; row.advance()) {
                      kernels::transpose(tile.data + dot(row.at, tile.strides), tile.strides[2],
                                         task[dw] + o * channels * taps + dot(row.at, strides_of(kernel)), taps,
                                         kernel[2], channels);
                    }
                  }
                }});
}

}  // namespace convoy::cpu
