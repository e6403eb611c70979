#include "backend/cpu/convolution/depthwise.h"

#include <algorithm>
#include <cmath>

#include "backend/cpu/convolution/partial_gradients.h"
#include "backend/cpu/kernels/depthwise.h"
#include "backend/cpu/kernels/gemm.h"
#include "backend/cpu/kernels/transpose.h"

namespace convoy::cpu {
namespace {

constexpr int64_t kRun = kernels::Depthwise::kRun;

int64_t runs_per_block(const kernels::Depthwise& op) { return ceil_div(4096, kRun * op.weight_pitch); }

/// Queues a share of x, in proportion to these pixels, from where the windows of the following ones end; and paces the
/// queue. The kernels jump between pixels in a way that the hardware does not foresee.
void prefetch_ahead(kernels::Prefetch& prefetch, const kernels::Depthwise& op, const float* x, Range pixels) {
  const Sliding& s = op.sliding;
  const Triple strides = strides_of(s.input);
  int64_t reach = 0;
  for (int axis = 0; axis < 3; ++axis) reach += ((s.kernel[axis] - 1) * s.dilation[axis] - s.pad[axis]) * strides[axis];
  const auto place = [&](int64_t pixel) {
    const double share = static_cast<double>(pixel) / static_cast<double>(s.output_pixels());
    return std::clamp<int64_t>(std::llround(share * static_cast<double>(s.input_pixels())) + reach, 0,
                               s.input_pixels());
  };
  const int64_t first = place(pixels.end);
  prefetch.add(x + first * op.x_pitch, op.channels, place(pixels.end + pixels.size()) - first, op.x_pitch);
  prefetch.pace(pixels.size() * op.channels * s.taps());
}

}  // namespace

std::optional<double> DepthwiseConvolution::cost(const ConvolutionShape& shape, Pass /*pass*/) const {
  if (shape.groups == 1 || shape.group_inputs() != 1 || shape.group_outputs() != 1) return std::nullopt;
  return 2 * shape.products();
}

void DepthwiseConvolution::add_correlation(Lowering& lowering, const Correlation& c, const Destination& to) const {
  const Rows source = lowering.input_rows(0);
  const kernels::Depthwise op{c.sliding, c.groups, source.pitch, kernels::padded_pitch(c.groups)};
  const int64_t taps = c.sliding.taps();
  const Slot packed = lowering.temporary(taps * op.weight_pitch);
  lowering.add_serial([=, weights = lowering.input(1)](const Task& task) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      kernels::transpose(task[weights] + c.taps[tap], c.group_stride, task[packed] + tap * op.weight_pitch, 0, c.groups,
                         1);
    }
  });

  const int64_t block = runs_per_block(op);
  const int64_t results = block * kRun * op.weight_pitch;
  to.add(lowering,
         {.division = lowering.divide(op.runs(), 2 * kRun * c.groups),
          .scratch_floats = results + taps * kernels::Depthwise::kScratchPerTap},
         [=](const Task& task, const kernels::Finish& finish) {
           for_each_block(task.items, block, [&](Range runs) {
             const Range pixels = op.pixels_of(runs);
             kernels::Prefetch prefetch;
             if (c.is_contiguous()) prefetch_destination(prefetch, finish, {0, c.groups}, pixels.begin, pixels.size());
             prefetch_ahead(prefetch, op, task[source.slot], pixels);
             kernels::depthwise(op, task[source.slot], task[packed], pixels, task.scratch, task.scratch + results,
                                prefetch);
             c.finish(finish, pixels, {0, c.groups}, task.scratch, op.weight_pitch);
           });
         });
}

void DepthwiseConvolution::add_weight_gradient(Lowering& lowering, const ConvolutionShape& shape) const {
  const Rows dy = lowering.input_rows(0);
  const Rows x = lowering.input_rows(1);
  const kernels::Depthwise op{shape.sliding, shape.groups, x.pitch, kernels::padded_pitch(shape.groups)};
  const int64_t taps = shape.sliding.taps();
  const Division division = lowering.divide_products(op.runs(), 2 * kRun * taps * shape.groups, {8, 8});
  const auto sums = PartialGradients::allocate(lowering, division.tasks(), taps, shape.groups);
  lowering.add({division,
                [=](const Task& task) {
                  float* own = sums.row(task, task.index, 0);
                  std::fill_n(own, taps * sums.pitch, 0);
                  for_each_block(task.items, runs_per_block(op), [&](Range runs) {
                    const Range pixels = op.pixels_of(runs);
                    const Range next = pixels.next(op.sliding.output_pixels());
                    kernels::Prefetch prefetch;
                    prefetch.add(task[dy.slot] + next.begin * dy.pitch, op.channels, next.size(), dy.pitch);
                    prefetch_ahead(prefetch, op, task[x.slot], pixels);
                    kernels::depthwise_weight_gradient(op, task[x.slot], task[dy.slot], dy.pitch, pixels, own,
                                                       task.scratch, prefetch);
                  });
                },
                taps * kernels::Depthwise::kScratchPerTap});
  lowering.add({lowering.divide(taps, sums.parts * sums.pitch), [=, dw = lowering.output(0)](const Task& task) {
                  for (int64_t tap = task.items.begin; tap < task.items.end; ++tap) {
                    kernels::transpose(sums.sum_row(task, tap), 0, task[dw] + tap, taps, 1, op.channels);
                  }
                }});
}

}  // namespace convoy::cpu
