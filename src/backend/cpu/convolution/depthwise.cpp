#include "backend/cpu/convolution/depthwise.h"

#include <algorithm>

#include "backend/cpu/convolution/partial_gradients.h"
#include "backend/cpu/kernels/depthwise.h"
#include "backend/cpu/kernels/gemm.h"
#include "backend/cpu/kernels/transpose.h"

namespace convoy::cpu {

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

  const int64_t block = round_up(ceil_div(2048, op.weight_pitch), 8);
  const int64_t results = block * op.weight_pitch;
  to.add(lowering,
         {.division = lowering.divide(c.sliding.output_pixels(), 2 * c.groups),
          .scratch_floats = results + taps * kernels::Depthwise::kScratchPerTap},
         [=](const Task& task, const kernels::Finish& finish) {
           for_each_block(task.items, block, [&](Range pixels) {
             kernels::depthwise(op, task[source.slot], task[packed], pixels, task.scratch, task.scratch + results);
             c.finish(finish, pixels, {0, c.groups}, task.scratch, op.weight_pitch);
           });
         });
}

void DepthwiseConvolution::add_weight_gradient(Lowering& lowering, const ConvolutionShape& shape) const {
  const Rows dy = lowering.input_rows(0);
  const Rows x = lowering.input_rows(1);
  const kernels::Depthwise op{shape.sliding, shape.groups, x.pitch, kernels::padded_pitch(shape.groups)};
  const int64_t taps = shape.sliding.taps();
  const Division division = lowering.divide_products(shape.sliding.output_pixels(), 2 * taps * shape.groups, {64, 8});
  const auto sums = PartialGradients::allocate(lowering, division.tasks(), taps, shape.groups);
  lowering.add({division,
                [=](const Task& task) {
                  float* own = sums.row(task, task.index, 0);
                  std::fill_n(own, taps * sums.pitch, 0);
                  kernels::depthwise_weight_gradient(op, task[x.slot], task[dy.slot], dy.pitch, task.items, own,
                                                     task.scratch);
                },
                taps * kernels::Depthwise::kScratchPerTap});
  lowering.add({lowering.divide(taps, sums.parts * sums.pitch), [=, dw = lowering.output(0)](const Task& task) {
                  for (int64_t tap = task.items.begin; tap < task.items.end; ++tap) {
                    kernels::transpose(sums.sum_row(task, tap), 0, task[dw] + tap, taps, 1, op.channels);
                  }
                }});
}

}  // namespace convoy::cpu
