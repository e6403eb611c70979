#include "backend/cpu/convolution/sparse.h"

#include <algorithm>

#include "backend/cpu/convolution/direct.h"
#include "backend/cpu/convolution/partial_gradients.h"
#include "backend/cpu/kernels/gemm.h"
#include "backend/cpu/kernels/sparse.h"

namespace convoy::cpu {
namespace {

/// Each multiplication loads its own operand, so the windows of a block must stay in the first-level cache.
constexpr int64_t kWindowFloats = 7000;

/// A block is some pooled pixels of one plane: whole rows, or a part of one. An item is some columns of the gradient,
/// over one part of the blocks.
class SparseGradient {
 public:
  SparseGradient(Lowering& lowering, const ConvolutionShape& shape, const Sliding& pooling)
      : pooling_(pooling),
        outputs_(shape.outputs),
        dy_(lowering.input(0, Layout::channels_last)),
        x_(lowering.input_rows(1)),
        choices_(lowering.input(2)) {
    const Correlation c = Correlation::forward(shape);
    const int64_t lanes = kernels::simd_widths().lanes;
    gathers_ = plan_gathers(c, x_.pitch, kernels::kMaxSparseVectors * lanes, lanes);
    pitch_ = round_up(gathers_[0].columns.size(), lanes) + lanes;
    choose_block();
    for (Position tap(0, pooling.kernel); tap.sample == 0; tap.advance()) {
      taps_.push_back(static_cast<int32_t>(dot(tap.at, strides_of(box_, pitch_))));
    }
    for (Position pixel(0, block_); pixel.sample == 0; pixel.advance()) {
      corners_.push_back(static_cast<int32_t>(dot(times(pixel.at, pooling.stride), strides_of(box_, pitch_))));
    }
    // Where a few chunks are all of a window, one task takes them all, and reads dy once.
    bundles_ = std::ssize(gathers_) <= 2 ? 1 : std::ssize(gathers_);
    sums_ = PartialGradients::allocate(lowering, count_parts(bundles_, blocks(), 2, lowering.options().threads),
                                       outputs_, c.depth());
  }

  const PartialGradients& sums() const { return sums_; }

  Step step(const Lowering& lowering) const {
    const auto cost = [*this](Range items) {
      int64_t total = 0;
      for (int64_t item = items.begin; item < items.end; ++item)
        total += columns_of(item).size() * blocks_of(item).size();
      return total * volume(block_) * outputs_ * kSparseProductCost;
    };
    return {lowering.divide_products(bundles_ * sums_.parts, cost({0, 1})),
            [*this](const Task& task) {
              for (int64_t item = task.items.begin; item < task.items.end; ++item) run(task, item);
            },
            volume(box_) * pitch_, cost};
  }

 private:
  void choose_block() {
    const auto box_for = [&](int axis, int64_t pooled) {
      return (pooled - 1) * pooling_.stride[axis] + pooling_.kernel[axis];
    };
    const auto most_within = [&](int axis, int64_t others) {
      const int64_t room = kWindowFloats / pitch_ / others - pooling_.kernel[axis];
      const int64_t most = std::max<int64_t>(room, 0) / pooling_.stride[axis] + 1;
      return ceil_div(pooling_.output[axis], ceil_div(pooling_.output[axis], most));
    };
    block_[2] = most_within(2, pooling_.kernel[0] * pooling_.kernel[1]);
    box_ = {pooling_.kernel[0], pooling_.kernel[1], box_for(2, block_[2])};
    if (block_[2] == pooling_.output[2]) {
      box_[2] = pooling_.input[2];
      block_[1] = most_within(1, box_[0] * box_[2]);
      box_[1] = box_for(1, block_[1]);
    }
    for (int axis = 0; axis < 3; ++axis) counts_[axis] = ceil_div(pooling_.output[axis], block_[axis]);
  }

  int64_t blocks() const { return pooling_.batch * volume(counts_); }
  Range blocks_of(int64_t item) const { return share_of(blocks(), item / bundles_, sums_.parts); }
  Range gathers_of(int64_t item) const { return share_of(std::ssize(gathers_), item % bundles_, bundles_); }
  Range columns_of(int64_t item) const {
    return {gathers_[gathers_of(item).begin].columns.begin, gathers_[gathers_of(item).end - 1].columns.end};
  }

  /// Gathers the windows of those outputs in the box at `corner` that exist; no choice points at the others.
  void gather_box(const Task& task, const kernels::Gather& gather, int64_t sample, const Triple& corner) const {
    const Triple strides = strides_of(pooling_.input);
    Triple size{};
    for (int axis = 0; axis < 3; ++axis) size[axis] = std::min(box_[axis], pooling_.input[axis] - corner[axis]);
    if (box_[2] == pooling_.input[2] && corner[2] == 0) size = {size[0], 1, size[1] * size[2]};  // Rows without gaps.
    for (int64_t d = 0; d < size[0]; ++d) {
      for (int64_t h = 0; h < size[1]; ++h) {
        const int64_t first = sample * volume(pooling_.input) + dot(corner, strides) + dot({d, h, 0}, strides);
        float* rows = task.scratch + dot({d, h, 0}, strides_of(box_, pitch_));
        kernels::gather(gather, task[x_.slot], {first, first + size[2]}, rows, pitch_);
      }
    }
  }

  void run(const Task& task, int64_t item) const {
    const int64_t part = item / bundles_;
    const Range columns = columns_of(item);
    const int64_t cleared = columns.end == gathers_.back().columns.end ? sums_.pitch - columns.begin : columns.size();
    for (int64_t o = 0; o < outputs_; ++o) std::fill_n(sums_.row(task, part, o) + columns.begin, cleared, 0);

    const Range blocks = blocks_of(item);
    const Range gathers = gathers_of(item);
    Position position(blocks.begin, counts_);
    for (int64_t i = blocks.begin; i < blocks.end; ++i, position.advance()) {
      const Triple at = times(position.at, block_);
      const Triple corner = pooling_.corner(at);
      const int64_t first =
          (position.sample * volume(pooling_.output) + dot(at, strides_of(pooling_.output))) * outputs_;
      const int64_t pixels =
          std::min(block_[1], pooling_.output[1] - at[1]) * std::min(block_[2], pooling_.output[2] - at[2]);
      for (const kernels::Gather& gather : std::span(gathers_).subspan(gathers.begin, gathers.size())) {
        gather_box(task, gather, position.sample, corner);
        kernels::add_sparse_products({.dy = task[dy_] + first,
                                      .choices = reinterpret_cast<const uint8_t*>(task[choices_]) + first,
                                      .pixels = pixels,
                                      .channels = outputs_,
                                      .windows = task.scratch,
                                      .corners = corners_.data(),
                                      .taps = taps_.data(),
                                      .columns = gather.columns.size(),
                                      .sums = sums_.row(task, part, 0) + gather.columns.begin,
                                      .sums_pitch = sums_.pitch});
      }
    }
  }

  Sliding pooling_;
  int64_t outputs_;
  Slot dy_;
  Rows x_;
  Slot choices_;
  std::vector<kernels::Gather> gathers_;
  int64_t pitch_ = 0;      ///< Of the gathered windows.
  Triple block_{1, 1, 1};  ///< In pooled pixels.
  Triple box_{};           ///< The outputs of the convolution that a block pools.
  Triple counts_{};        ///< The blocks of a sample.
  std::vector<int32_t> taps_;
  std::vector<int32_t> corners_;
  int64_t bundles_ = 0;
  PartialGradients sums_;
};

}  // namespace

std::optional<double> sparse_weight_gradient_cost(const ConvolutionShape& shape, const Sliding& pooling) {
  if (!is_sparse_shape(shape, pooling)) return std::nullopt;
  const auto depth = static_cast<double>(round_up(shape.inputs * shape.sliding.taps(), kernels::simd_widths().lanes));
  const auto outputs = static_cast<double>(shape.outputs);
  const double per_pixel = kSparseProductCost * outputs + kCachedFloatCost * static_cast<double>(pooling.taps());
  return depth * (static_cast<double>(pooling.output_pixels()) * per_pixel + kStreamedFloatCost * outputs);
}

void add_sparse_weight_gradient(Lowering& lowering, const ConvolutionShape& shape, const Sliding& pooling) {
  const SparseGradient gradient(lowering, shape, pooling);
  lowering.add(gradient.step(lowering));
  gradient.sums().add_merge(lowering, shape);
}

}  // namespace convoy::cpu
