#include <algorithm>
#include <array>

#include "formats/caffe/folding.h"
#include "formats/caffe/layers/layer_type.h"
#include "graph/ops/concat.h"
#include "graph/ops/convolution.h"
#include "graph/ops/deconvolution.h"
#include "graph/ops/lrn.h"
#include "graph/ops/pooling.h"
#include "graph/ops/reshape.h"

namespace convoy::caffe {
namespace {

/// One attribute of a window: a list of one value or one for each axis, or else NAME_h and NAME_w.
struct Attribute {
  std::string_view name;
  const google::protobuf::RepeatedField<uint32_t>& list;
  int64_t fallback = 0;
  bool has_pair = false;
  std::array<int64_t, 2> pair{};

  int64_t along(int axis, int axes) const {
    if (has_pair) {
      if (!list.empty()) throw InputError("give its {} as a list or as _h and _w, not both", name);
      if (axes != 2) throw InputError("its {} has _h and _w, but its input has {} spatial axes", name, axes);
      return pair[axis];
    }
    if (list.empty()) return fallback;
    if (list.size() != 1 && list.size() != axes) {
      throw InputError("its {} has {} values, but its input has {} spatial axes", name, list.size(), axes);
    }
    return list[list.size() > 1 ? axis : 0];
  }
};

bool has_kernel(const auto& spec) { return !spec.kernel_size().empty() || spec.has_kernel_h() || spec.has_kernel_w(); }

/// For a ConvolutionParameter or a PoolingParameter.
Window to_window(const auto& spec, const Shape& input) {
  const Attribute size{
      "kernel", spec.kernel_size(), 1, spec.has_kernel_h() || spec.has_kernel_w(), {spec.kernel_h(), spec.kernel_w()}};
  const Attribute stride{
      "stride", spec.stride(), 1, spec.has_stride_h() || spec.has_stride_w(), {spec.stride_h(), spec.stride_w()}};
  const Attribute pad{"pad", spec.pad(), 0, spec.has_pad_h() || spec.has_pad_w(), {spec.pad_h(), spec.pad_w()}};
  Window window;
  for (int axis = 0, axes = input.rank() - 2; axis < axes; ++axis) {
    window.push_back({.size = size.along(axis, axes),
                      .stride = stride.along(axis, axes),
                      .pad_begin = pad.along(axis, axes),
                      .pad_end = pad.along(axis, axes)});
  }
  return window;
}

Window dilated_window(const LayerBuilder& b) {
  const proto::ConvolutionParameter& spec = b.spec.convolution_param();
  Window window = to_window(spec, b.shape());
  const Attribute dilation{"dilation", spec.dilation(), 1};
  const auto axes = static_cast<int>(window.size());
  for (int axis = 0; axis < axes; ++axis) window[axis].dilation = dilation.along(axis, axes);
  return window;
}

/// For a Convolution or a Deconvolution. Every bottom goes through the same weights.
template <typename Operation>
ValueIds convolve(const LayerBuilder& b, int64_t groups, int64_t outputs) {
  const proto::ConvolutionParameter& spec = b.spec.convolution_param();
  if (outputs == 0) throw InputError("it needs a num_output of at least 1");
  const Operation op{dilated_window(b), groups};
  const ValueId weight = b.parameter(0, op.weight_shape(b.shape(), outputs), spec.weight_filler());
  const ValueId bias = spec.bias_term() ? b.parameter(1, {outputs}, spec.bias_filler()) : ValueId{};
  ValueIds tops;
  for (const ValueId bottom : b.bottoms) tops.push_back(b.add(op, {bottom, weight, bias}));
  return tops;
}

template <typename Operation>
ValueIds convolution(const LayerBuilder& b) {
  return convolve<Operation>(b, b.spec.convolution_param().group(), b.spec.convolution_param().num_output());
}

/// The forks' layer has a group for each channel, whatever `group` says.
ValueIds depthwise_convolution(const LayerBuilder& b) {
  const proto::ConvolutionParameter& spec = b.spec.convolution_param();
  const int64_t channels = b.shape()[b.shape().resolve_axis(1)];
  return convolve<Convolution>(b, channels, spec.has_num_output() ? spec.num_output() : channels);
}

ValueIds im2col(const LayerBuilder& b) {
  const Convolution op{dilated_window(b), b.shape()[b.shape().resolve_axis(1)]};
  return {b.add(op, {b.bottoms[0], b.add(im2col_weights(op, b.shape()), {})})};
}

Names convolution_variables(const proto::LayerParameter& spec) {
  return weight_and_bias(spec.convolution_param().bias_term());
}

void check_convolution(const Layer& layer, Findings& /*findings*/) {
  const proto::ConvolutionParameter& spec = layer.spec.convolution_param();
  if (!has_kernel(spec)) throw InputError("it needs a kernel_size");
  if (spec.axis() != 1) throw InputError("channels on axis {} are not supported, only on axis 1", spec.axis());
  if (layer.spec.top_size() != layer.spec.bottom_size()) throw InputError("it needs one top for each bottom");
}

/// Caffe drops a last window that starts beyond the input only if there is padding. Otherwise it keeps the window,
/// and fills that row of the output with -FLT_MAX or NaN.
void refuse_empty_windows(const Window& window, const Shape& input) {
  if (std::ranges::any_of(window, [](const WindowAxis& axis) { return axis.pad_begin > 0; })) return;
  for (int i = 0; i < std::ssize(window); ++i) {
    if (round_up(input[i + 2] - window[i].size, window[i].stride) >= input[i + 2]) {
      throw InputError(
          "with kernel {} and stride {}, Caffe's last window lies wholly outside the input {} and has no value; "
          "round_mode: FLOOR leaves it out",
          window[i].size, window[i].stride, input);
    }
  }
}

/// For a PoolingParameter or an SPPParameter.
template <typename Spec>
Pooling::Kind kind_of(const Spec& spec) {
  if (spec.pool() == Spec::STOCHASTIC) throw InputError("STOCHASTIC pooling is not supported");
  return spec.pool() == Spec::MAX ? Pooling::Kind::max : Pooling::Kind::average;
}

ValueIds pooling(const LayerBuilder& b) {
  const proto::PoolingParameter& spec = b.spec.pooling_param();
  Pooling op{.kind = kind_of(spec),
             .window = to_window(spec, b.shape()),
             .round_up = spec.ceil_mode() && spec.round_mode() == proto::PoolingParameter::CEIL,
             .count_padding = true};
  if (spec.global_pooling()) {
    if (op.window != Window(op.window.size())) throw InputError("global pooling takes no kernel, stride or pad");
    op.window.clear();
  }
  const ValueId top = b.add(op, b.bottoms);
  if (op.round_up) refuse_empty_windows(op.window, b.shape());
  return {top};
}

/// Level l has 2^l bins a side.
ValueIds pyramid_pooling(const LayerBuilder& b) {
  const proto::SPPParameter& spec = b.spec.spp_param();
  const Shape x = b.shape();
  ValueIds levels;
  for (uint32_t level = 0; level < spec.pyramid_height(); ++level) {
    const int64_t bins = int64_t{1} << level;
    Pooling op{.kind = kind_of(spec), .round_up = true, .count_padding = true};
    for (int axis = 2; axis < x.rank(); ++axis) {
      const int64_t size = ceil_div(x[axis], bins);
      const int64_t pad = (size * bins - x[axis] + 1) / 2;
      if (pad >= size) throw InputError("its input {} is too small for {} bins a side", x, bins);
      op.window.push_back({.size = size, .stride = size, .pad_begin = pad, .pad_end = pad});
    }
    const ValueId pooled = b.add(op, b.bottoms);
    if (spec.pyramid_height() == 1) return {pooled};
    levels.push_back(b.add(Reshape{{0, -1}}, {pooled}));
  }
  return {b.add(Concat{1}, levels)};
}

void check_pyramid_pooling(const Layer& layer, Findings& /*findings*/) {
  constexpr uint32_t kMaxHeight = 16;
  const proto::SPPParameter& spec = layer.spec.spp_param();
  kind_of(spec);
  if (spec.pyramid_height() < 1 || spec.pyramid_height() > kMaxHeight) {
    throw InputError("it needs a pyramid_height from 1 to {}", kMaxHeight);
  }
}

void check_pooling(const Layer& layer, Findings& /*findings*/) {
  const proto::PoolingParameter& spec = layer.spec.pooling_param();
  kind_of(spec);
  if (layer.spec.top_size() > 1) throw InputError("a second top, for the places of the maxima, is not supported");
  if (has_kernel(spec) == spec.global_pooling()) throw InputError("it needs either a kernel_size or global_pooling");
}

bool is_within_channel(const proto::LRNParameter& spec) {
  return spec.norm_region() == proto::LRNParameter::WITHIN_CHANNEL;
}

ValueIds lrn(const LayerBuilder& b) {
  const proto::LRNParameter& spec = b.spec.lrn_param();
  const bool within = is_within_channel(spec);
  return {b.add(Lrn{spec.local_size(), spec.alpha(), spec.beta(), within ? 1 : spec.k(), within}, b.bottoms)};
}

void check_lrn(const Layer& layer, Findings& findings) {
  if (const proto::LRNParameter& spec = layer.spec.lrn_param(); is_within_channel(spec) && spec.k() != 1) {
    findings.notice(layer.location, "k has no effect WITHIN_CHANNEL, as in Caffe");
  }
}

constexpr LayerType convolution_type(std::string_view name, ValueIds (*build)(const LayerBuilder&)) {
  return {name, "convolution_param", build, kAny, kAny, convolution_variables, check_convolution};
}

constexpr auto kTypes = std::to_array<LayerType>({
    convolution_type("Convolution", convolution<Convolution>),
    convolution_type("ConvolutionDepthwise", depthwise_convolution),
    convolution_type("Deconvolution", convolution<Deconvolution>),
    convolution_type("DepthwiseConvolution", depthwise_convolution),
    {.name = "Im2col", .blocks = "convolution_param", .build = im2col, .check = check_convolution},
    {.name = "LRN", .blocks = "lrn_param", .build = lrn, .check = check_lrn},
    {.name = "Pooling", .blocks = "pooling_param", .build = pooling, .tops{1, 2}, .check = check_pooling},
    {.name = "SPP", .blocks = "spp_param", .build = pyramid_pooling, .check = check_pyramid_pooling},
});

}  // namespace

std::span<const LayerType> window_layers() { return kTypes; }

}  // namespace convoy::caffe
