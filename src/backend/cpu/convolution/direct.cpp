#include "backend/cpu/convolution/direct.h"

#include <algorithm>

#include "backend/cpu/kernels/gemm.h"

namespace convoy::cpu {
namespace {

// A block of gathered windows and one of results share the second-level cache with the weights that pass through it.
constexpr int64_t kBlockPixels = 120;
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockColumns = 256;

/// The weights as the right side of the products: [group][panel][tap][channel][column of the panel].
struct PackedWeights {
  Slot slot;
  int64_t panel_width;
  int64_t panels;  ///< Of a group.
  int64_t panel_floats;

  static PackedWeights add(Lowering& lowering, const Correlation& c) {
    constexpr int64_t kChannels = 64;
    const int64_t width = kernels::simd_widths().panel;
    const int64_t panels = ceil_div(c.columns, width);
    const PackedWeights packed{lowering.temporary(c.groups * panels * c.depth() * width), width, panels,
                               c.depth() * width};
    if (c.depth() == 0) return packed;
    const int64_t chunks = ceil_div(c.channels, kChannels);
    lowering.add({lowering.divide(c.groups * panels * chunks, 4 * packed.panel_floats / chunks),
                  [=, weights = lowering.input(1)](const Task& task) {
                    for (int64_t item = task.items.begin; item < task.items.end; ++item) {
                      // In the order in which the weights lie.
                      const bool by_panel = c.column_stride > c.channel_stride;
                      const int64_t panel = by_panel ? item / chunks : item % (c.groups * panels);
                      const Range ks =
                          share_of(c.channels, by_panel ? item % chunks : item / (c.groups * panels), chunks);
                      c.pack(task[weights], panel / panels, ks, panel % panels * width, width, c.channels * width,
                             task[packed.slot] + panel * packed.panel_floats + ks.begin * width);
                    }
                  }});
    return packed;
  }
};

/// The items are the pixels, once for each strip: some panels of one group. There is one strip a group, unless the
/// pixels are too few for the threads.
class Products {
 public:
  Products(Lowering& lowering, const Correlation& correlation)
      : c_(correlation),
        source_(lowering.input_rows(0)),
        weights_(PackedWeights::add(lowering, c_)),
        gathers_(plan_gathers(c_, source_.pitch, kBlockDepth)),
        pixels_(c_.sliding.output_pixels()),
        strips_(
            std::min(weights_.panels, ceil_div(lowering.options().threads * kBlockPixels / 2, pixels_ * c_.groups))),
        window_pitch_(kernels::padded_pitch(gathers_[0].columns.size() + kLineFloats)),
        result_pitch_(kernels::padded_pitch(std::min(c_.columns, kBlockColumns))),
        // Windows of one pixel are rows already; but rows that are pages apart would crowd into a few cache sets.
        reads_in_place_(c_.sliding.taps() == 1 && c_.sliding.input == c_.sliding.output &&
                        c_.sliding.stride == Triple{1, 1, 1} && c_.sliding.pad == Triple{} &&
                        source_.pitch % 512 != 0) {}

  Step step(const Lowering& lowering) const {
    const int64_t pixels_per_thread = pixels_ / lowering.options().threads;
    const Division::Limits limits{kBlockPixels / 2, std::clamp<int64_t>(pixels_per_thread / (2 * kBlockPixels), 1, 16)};
    const int64_t item_cost = (c_.depth() + kCachedFloatCost) * c_.columns / strips_;
    return {.division = lowering.divide_products(c_.groups * strips_ * pixels_, item_cost, limits),
            .scratch_floats = kBlockPixels * (window_pitch_ + result_pitch_),
            .uneven_cost = [*this](Range items) {
              int64_t total = 0;
              for_each_strip(items, [&](int64_t /*group*/, Range columns, Range pixels) {
                total += columns.size() * pixels.size() * c_.depth();
              });
              return total;
            }};
  }

  void run(const Task& task, const kernels::Finish& finish) const {
    for_each_strip(task.items, [&](int64_t group, Range columns, Range pixels) {
      for_each_block(pixels, kBlockPixels, [&](Range block) { run_block(task, finish, group, columns, block); });
    });
  }

 private:
  void for_each_strip(Range items, const std::invocable<int64_t, Range, Range> auto& visit) const {
    for_each_row(items, pixels_, [&](int64_t strip, Range pixels) {
      const Range panels = share_of(weights_.panels, strip % strips_, strips_);
      const int64_t width = weights_.panel_width;
      visit(strip / strips_, Range{panels.begin * width, std::min(panels.end * width, c_.columns)}, pixels);
    });
  }

  void run_block(const Task& task, const kernels::Finish& finish, int64_t group, Range columns, Range pixels) const {
    const float* source = task[source_.slot] + group * c_.channels;
    float* windows = task.scratch;
    float* results = windows + kBlockPixels * window_pitch_;
    for (int64_t first = columns.begin; first < columns.end; first += kBlockColumns) {
      const int64_t width = std::min(kBlockColumns, columns.end - first);
      const Range channels{group * c_.columns + first, group * c_.columns + first + width};
      const float* panels =
          task[weights_.slot] + (group * weights_.panels + first / weights_.panel_width) * weights_.panel_floats;

      for (const kernels::Gather& gather : gathers_) {
        const bool is_last = &gather == &gathers_.back();
        if (!reads_in_place_ && (gathers_.size() > 1 || first == columns.begin)) {
          kernels::gather(gather, source, pixels, windows, window_pitch_);
        }
        const kernels::Gemm product{
            .rows = pixels.size(),
            .columns = width,
            .depth = gather.columns.size(),
            .a = reads_in_place_ ? source + pixels.begin * source_.pitch + gather.columns.begin : windows,
            .a_row = reads_in_place_ ? source_.pitch : window_pitch_,
            .b = panels + gather.columns.begin * weights_.panel_width,
            .b_panel = weights_.panel_floats,
            .b_step = weights_.panel_width,
            .c = results,
            .c_row = result_pitch_,
            .accumulate = gather.columns.begin > 0,
            .next_b = is_last ? nullptr : panels + gather.columns.end * weights_.panel_width};

        kernels::Prefetch prefetch;
        if (is_last && c_.is_contiguous())
          prefetch_destination(prefetch, finish, channels, pixels.begin, pixels.size());
        if (!is_last) {
          c_.prefetch_source(prefetch, source, source_.pitch, pixels, (&gather + 1)->columns);
        } else if (first + width == columns.end) {
          c_.prefetch_source(prefetch, source, source_.pitch, pixels.next(pixels_), gathers_[0].columns);
        }
        prefetch.pace(product.multiplications());
        kernels::gemm(product, prefetch);
      }
      c_.finish(finish, pixels, channels, results, result_pitch_);
    }
  }

  Correlation c_;
  Rows source_;
  PackedWeights weights_;
  std::vector<kernels::Gather> gathers_;
  int64_t pixels_;
  int64_t strips_;
  int64_t window_pitch_;
  int64_t result_pitch_;
  bool reads_in_place_;
};

}  // namespace

std::vector<kernels::Gather> plan_gathers(const Correlation& correlation, int64_t pitch, int64_t size, int64_t unit) {
  const int64_t units = ceil_div(correlation.depth(), unit);
  const int64_t chunks = std::max<int64_t>(ceil_div(correlation.depth(), size), 1);
  std::vector<kernels::Gather> gathers;
  for (int64_t i = 0; i < chunks; ++i) {
    const Range share = share_of(units, i, chunks);
    gathers.emplace_back(correlation.sliding, correlation.channels, pitch,
                         Range{share.begin * unit, std::min(share.end * unit, correlation.depth())});
  }
  return gathers;
}

std::optional<double> DirectConvolution::cost(const ConvolutionShape& shape, Pass pass) const {
  const int64_t lanes = kernels::simd_widths().lanes;
  if (shape.groups > 1 && 2 * std::min(shape.group_inputs(), shape.group_outputs()) < lanes) return std::nullopt;
  double total = 0;
  for (const Correlation& c : Correlation::of(shape, pass)) {
    const bool by_depth = pass == Pass::weight_gradient;
    const auto depth = static_cast<double>(by_depth ? round_up(c.depth(), lanes) : c.depth());
    const auto columns = static_cast<double>(by_depth ? c.columns : round_up(c.columns, lanes));
    const auto pixels = static_cast<double>(c.groups * c.sliding.output_pixels());
    total += pixels * (depth * columns + kCachedFloatCost * (depth + columns)) +
             kStreamedFloatCost * static_cast<double>(c.groups) * depth * columns;
  }
  return total;
}

void DirectConvolution::add_correlation(Lowering& lowering, const Correlation& correlation,
                                        const Destination& to) const {
  const Products products(lowering, correlation);
  to.add(lowering, products.step(lowering),
         [products](const Task& task, const kernels::Finish& finish) { products.run(task, finish); });
}

}  // namespace convoy::cpu
