#include <algorithm>
#include <array>
#include <utility>

#include "backend/cpu/convolution/sparse.h"
#include "backend/cpu/kernels/gemm.h"
#include "backend/cpu/kernels/sparse.h"
#include "backend/cpu/kernels/transpose.h"

namespace convoy::cpu {
namespace {

/// One row of the kernel, for this many output channels, stays in the first-level cache.
constexpr int64_t kBandOutputs = 64;
/// The pooled pixels whose terms are sorted at a time.
constexpr int64_t kBlockPixels = 32;
/// The sums of an item stay in the second-level cache.
constexpr int64_t kMaxSumFloats = 65536;

/// Windows overlap, so an item is all pixels of one sample, for a slice of the input channels: it sums them in scratch,
/// padding included. A row of a window is then one run of floats.
struct Slices {
  Slices(const ConvolutionShape& shape, const Sliding& pool)
      : sliding(shape.sliding), pooling(pool), inputs(shape.inputs), outputs(shape.outputs) {
    const int64_t lanes = kernels::simd_widths().lanes;
    const int64_t widest = std::max<int64_t>(kernels::kMaxSparseVectors * lanes / sliding.kernel[2], 1);
    width = inputs <= widest ? inputs : widest >= lanes ? widest / lanes * lanes : widest;
    count = ceil_div(inputs, width);
    row_floats = round_up(sliding.kernel[2] * width, lanes);
    for (int axis = 0; axis < 3; ++axis) padded[axis] = sliding.pad[axis] + sliding.input[axis] + sliding.pad_end[axis];
  }

  int64_t items() const { return sliding.batch * count; }
  int64_t rows() const { return sliding.kernel[0] * sliding.kernel[1]; }
  int64_t sum_floats() const { return round_up(volume(padded) * width, kLineFloats) + kLineFloats; }
  int64_t item_cost() const {
    // A group's loop has no fixed length, and costs a mispredicted branch beside its stores.
    const int64_t groups = std::min(pooling.taps() * ceil_div(outputs, kBandOutputs), outputs);
    return volume(pooling.output) * rows() * row_floats * (kSparseProductCost * outputs + kCachedFloatCost * groups);
  }
  Range channels(int64_t slice) const { return {slice * width, std::min((slice + 1) * width, inputs)}; }

  /// To [slice][row of the kernel][output][tap in the row][channel].
  void pack(const float* weights, int64_t slice, int64_t output, float* packed) const {
    const Range which = channels(slice);
    for (int64_t row = 0; row < rows(); ++row) {
      float* to = packed + ((slice * rows() + row) * outputs + output) * row_floats;
      std::fill_n(to, row_floats, 0);
      kernels::transpose(weights + (output * inputs + which.begin) * sliding.taps() + row * sliding.kernel[2],
                         sliding.taps(), to, width, which.size(), sliding.kernel[2]);
    }
  }

  /// Sorts the gradients of some pooled pixels and output channels by the output that they chose.
  std::span<const kernels::SparseGroup> sort(const float* dy, const uint8_t* choices, Range pixels, Range band,
                                             kernels::SparseTerm* terms, kernels::SparseGroup* groups) const {
    const Triple steps = times(strides_of(padded, width), sliding.stride);
    kernels::SparseGroup* end = groups;
    Position pixel(pixels.begin, pooling.output);
    for (int64_t at = pixels.begin * outputs; at < pixels.end * outputs; at += outputs, pixel.advance()) {
      std::array<int32_t, kMaxSparsePoolingTaps> next{};
      for (int64_t o = band.begin; o < band.end; ++o) ++next[choices[at + o]];
      const int64_t corner = dot(pooling.corner(pixel.at), steps);
      int32_t first = 0;
      Position tap(0, pooling.kernel);
      for (int64_t choice = 0; choice < pooling.taps(); ++choice, tap.advance()) {
        if (next[choice] > 0) *end++ = {next[choice], static_cast<int32_t>(corner + dot(tap.at, steps))};
        first += std::exchange(next[choice], first);
      }
      for (int64_t o = band.begin; o < band.end; ++o) {
        terms[next[choices[at + o]]++] = {dy[at + o], static_cast<int32_t>(o * row_floats)};
      }
      terms += band.size();
    }
    return {groups, end};
  }

  void run(int64_t item, const float* dy, const uint8_t* choices, const float* packed, float* dx, float* sums) const {
    const int64_t sample = item % sliding.batch;
    const int64_t slice = item / sliding.batch;
    const Triple strides = strides_of(padded, width);
    auto* terms = reinterpret_cast<kernels::SparseTerm*>(sums + sum_floats());
    auto* room = reinterpret_cast<kernels::SparseGroup*>(terms + kBlockPixels * kBandOutputs);
    std::fill_n(sums, sum_floats(), 0);

    const int64_t end = (sample + 1) * volume(pooling.output);
    const int64_t bands = ceil_div(outputs, kBandOutputs);
    for (int64_t band = 0; band < bands; ++band) {
      for (int64_t first = end - volume(pooling.output); first < end; first += kBlockPixels) {
        const auto groups = sort(dy, choices, {first, std::min(first + kBlockPixels, end)},
                                 share_of(outputs, band, bands), terms, room);
        for (int64_t row = 0; row < rows(); ++row) {
          const Triple tap{row / sliding.kernel[1], row % sliding.kernel[1], 0};
          kernels::add_sparse_rows(groups, terms, packed + (slice * rows() + row) * outputs * row_floats, row_floats,
                                   sums + dot(times(tap, sliding.dilation), strides));
        }
      }
    }

    const kernels::Finish store{.output = dx, .output_pitch = inputs, .channels = inputs};
    for (int64_t d = 0; d < sliding.input[0]; ++d) {
      kernels::finish(store, {.values = sums + dot(sliding.pad, strides) + d * strides[0],
                              .pitch = width,
                              .channels = channels(slice),
                              .first = (sample * sliding.input[0] + d) * sliding.input[1] * sliding.input[2],
                              .length = sliding.input[2],
                              .runs = sliding.input[1],
                              .run_step = sliding.input[2],
                              .run_pitch = strides[1]});
    }
  }

  Sliding sliding;
  Sliding pooling;
  int64_t inputs;
  int64_t outputs;
  int64_t width = 0;  ///< The channels of a slice.
  int64_t count = 0;
  int64_t row_floats = 0;
  Triple padded{};
};

}  // namespace

std::optional<double> sparse_input_gradient_cost(const ConvolutionShape& shape, const Sliding& pooling, int threads) {
  if (!is_sparse_shape(shape, pooling) || shape.sliding.dilation[2] != 1) return std::nullopt;
  const Slices slices(shape, pooling);
  const int64_t most_floats = kernels::kMaxSparseVectors * kernels::simd_widths().lanes;
  if (slices.row_floats > most_floats || slices.sum_floats() > kMaxSumFloats || shape.outputs > 1 << 20)
    return std::nullopt;
  // The items may be too few for the threads.
  return static_cast<double>(round_up(slices.items(), threads)) * static_cast<double>(slices.item_cost()) +
         static_cast<double>(kStreamedFloatCost * shape.outputs * shape.inputs * shape.sliding.taps());
}

void add_sparse_input_gradient(Lowering& lowering, const ConvolutionShape& shape, const Sliding& pooling) {
  const Slices slices(shape, pooling);
  const Slot packed = lowering.temporary(slices.count * slices.rows() * shape.outputs * slices.row_floats);
  lowering.add({lowering.divide(shape.outputs, 4 * shape.inputs * shape.sliding.taps()),
                [=, weights = lowering.input(1)](const Task& task) {
                  for (int64_t output = task.items.begin; output < task.items.end; ++output) {
                    for (int64_t slice = 0; slice < slices.count; ++slice)
                      slices.pack(task[weights], slice, output, task[packed]);
                  }
                }});

  const Slot dy = lowering.input(0, Layout::channels_last);
  const Slot choices = lowering.input(2);
  const Slot dx = lowering.output(0, Layout::channels_last);
  constexpr int64_t kListFloats =
      kBlockPixels *
      (kBandOutputs * sizeof(kernels::SparseTerm) + kMaxSparsePoolingTaps * sizeof(kernels::SparseGroup)) /
      sizeof(float);
  lowering.add({lowering.divide_products(slices.items(), slices.item_cost()),
                [=](const Task& task) {
                  for (int64_t item = task.items.begin; item < task.items.end; ++item) {
                    slices.run(item, task[dy], reinterpret_cast<const uint8_t*>(task[choices]), task[packed], task[dx],
                               task.scratch);
                  }
                },
                slices.sum_floats() + kListFloats});
}

}  // namespace convoy::cpu
