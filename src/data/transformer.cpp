#include "data/transformer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "core/error.h"

namespace convoy {
namespace {

Shape cropped(const Shape& sample, int64_t crop) {
  if (crop == 0) return sample;
  std::vector<int64_t> dims = sample.dims();
  if (crop < 0 || dims.size() < 2 || *std::min_element(dims.begin() + 1, dims.end()) < crop) {
    throw InputError("a crop of {} does not fit samples of shape {}, channels first", crop, sample);
  }
  std::fill(dims.begin() + 1, dims.end(), crop);
  return Shape(std::move(dims));
}

Shape without_leading_ones(const Shape& shape) {
  int axis = 0;
  while (axis < shape.rank() && shape[axis] == 1) ++axis;
  return shape.slice(axis);
}

/// The spatial axes whose extent is the first that two of them share.
std::vector<int> equal_axes_of(const Shape& sample) {
  for (int first = 1; first < sample.rank(); ++first) {
    std::vector<int> axes;
    for (int axis = first; axis < sample.rank(); ++axis) {
      if (sample[axis] == sample[first]) axes.push_back(axis);
    }
    if (axes.size() > 1) return axes;
  }
  throw InputError("samples of shape {} cannot be turned by a right angle: no two of their sides are equal", sample);
}

/// log(1 + x) of each. Such values are mostly counts, whose logarithms are far quicker looked up than computed.
void take_log1p(std::span<float> values) {
  constexpr int kCounts = 1 << 15;
  static const std::vector<float> logarithms = [] {
    std::vector<float> table(kCounts);
    for (int count = 0; count < kCounts; ++count) table[count] = std::log1p(static_cast<float>(count));
    return table;
  }();
  // Adding 2²³ leaves a whole number in the low bits. Unlike a cast, this is defined for every float.
  const auto as_count = [](float value) { return std::bit_cast<int32_t>(value + 0x1p23F) & (kCounts - 1); };
  int others = 0;
  for (const float value : values) others |= static_cast<int>(static_cast<float>(as_count(value)) != value);
  for (float& value : values) value = others == 0 ? logarithms[as_count(value)] : std::log1p(value);
}

}  // namespace

Transform geometry_of(const Transform& transform) {
  return {.crop = transform.crop, .mirror = transform.mirror, .augmentation = transform.augmentation};
}

std::vector<float> mean_of_whole_sample(const Tensor& mean, const Shape& sample) {
  const Shape shape = without_leading_ones(mean.shape);
  if (shape == without_leading_ones(sample)) return mean.values;

  const int64_t count = shape.elements();
  const bool by_channel =
      count > 0 && sample.rank() > 0 && count == sample[0] && count == shape.elements(0, std::min(1, shape.rank()));
  if (count != 1 && !by_channel) {
    throw InputError(
        "the mean has shape {}, but must be one value, one for each channel, or a whole sample of shape {}", mean.shape,
        sample);
  }
  std::vector<float> values;
  for (const float value : mean.values) values.insert(values.end(), sample.elements() / count, value);
  return values;
}

std::vector<float> factors_of(const Transform& transform, int64_t channels) {
  std::vector<float> factors = transform.deviation.empty() ? std::vector{1.0F} : transform.deviation;
  if (factors.size() > 1 && std::ssize(factors) != channels) {
    throw InputError("there are {} deviations for {} channel(s); a sample's channels come first", factors.size(),
                     channels);
  }
  for (float& factor : factors) {
    if (!std::isnormal(factor) || factor < 0) throw InputError("the deviation {} is not above zero", factor);
    factor = transform.scale / factor;
  }
  return factors;
}

std::optional<Normalization> normalization_of(std::span<const float> mean, std::span<const float> factors,
                                              int64_t channels) {
  Normalization normalization;
  const size_t places = mean.size() / channels;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const std::span<const float> own = mean.subspan(channel * places, places);
    if (std::ranges::adjacent_find(own, std::not_equal_to()) != own.end()) return std::nullopt;
    const float factor = factors[factors.size() > 1 ? channel : 0];
    normalization.scale.push_back(factor);
    normalization.shift.push_back(own.empty() ? 0 : -own.front() * factor);
  }
  return normalization;
}

int64_t crop_start(int axis, int64_t slack, Phase phase, const Random& random) {
  return phase == Phase::train ? static_cast<int64_t>(random.below(axis, slack + 1)) : slack / 2;
}

std::string describe_values(const Transform& transform) {
  constexpr int64_t kMostListed = 8;
  std::vector<std::string> steps;
  if (transform.log1p) steps.emplace_back("log(1 + x)");
  if (const std::optional<Tensor>& mean = transform.mean) {
    steps.push_back(mean->shape.elements() > kMostListed ? "minus the mean image"
                                                         : fmt::format("minus {::.6g}", mean->values));
  }
  if (transform.scale != 1) steps.push_back(fmt::format("times {:.4g}", transform.scale));
  if (!transform.deviation.empty()) steps.push_back(fmt::format("over {::.6g}", transform.deviation));
  return steps.empty() ? "values as they are" : fmt::to_string(fmt::join(steps, ", "));
}

std::string describe_turns(const Augmentation& augmentation) {
  std::vector<std::string_view> turns;
  if (augmentation.mirror) turns.emplace_back("mirrored");
  if (augmentation.flip) turns.emplace_back("flipped along each axis");
  if (augmentation.rotate) turns.emplace_back("turned by right angles");
  return fmt::to_string(fmt::join(turns, " and "));
}

Transformer::Transformer(const Transform& transform, const Shape& sample)
    : input_(sample),
      output_(cropped(sample, transform.crop)),
      mirror_(transform.mirror),
      log1p_(transform.log1p),
      augmentation_(transform.augmentation.value_or(Augmentation{})),
      factors_(factors_of(transform, sample.rank() > 0 ? sample[0] : 1)),
      values_(describe_values(transform)) {
  const bool turns = mirror_ || augmentation_.mirror || augmentation_.flip || augmentation_.rotate;
  if (turns && sample.rank() < 2) throw InputError("samples of shape {} have no spatial axis to mirror", sample);
  if (augmentation_.rotate) equal_axes_ = equal_axes_of(output_);
  if (transform.mean) mean_ = mean_of_whole_sample(*transform.mean, sample);
  is_identity_ = !turns && !log1p_ && mean_.empty() && factors_ == std::vector{1.0F} && input_ == output_;
}

std::optional<Normalization> Transformer::give_up_normalization() {
  std::optional<Normalization> normalization = log1p_ ? std::nullopt : normalization_of(mean_, factors_, input_[0]);
  if (normalization) {
    mean_ = std::vector<float>();
    factors_ = {1};
  }
  return normalization;
}

std::string Transformer::describe() const {
  std::string text = input_ != output_ ? fmt::format("cropped to {}; ", output_) : "";
  if (mirror_) text += "mirrored at random; ";
  if (const std::string turns = describe_turns(augmentation_); !turns.empty()) {
    text += fmt::format("in training {} at random; ", turns);
  }
  return text + values_;
}

Transformer::View Transformer::choose_view(Phase phase, const Random& random) const {
  View view;
  for (int axis = 0; axis < input_.rank(); ++axis) {
    view.steps[axis] = input_.elements(axis + 1);
    if (axis > 0) view.start += view.steps[axis] * crop_start(axis, input_[axis] - output_[axis], phase, random);
  }
  const auto reverse = [&](int axis) {
    view.start += (output_[axis] - 1) * view.steps[axis];
    view.steps[axis] = -view.steps[axis];
  };
  const bool training = phase == Phase::train;
  if ((mirror_ || (training && augmentation_.mirror)) && draws_mirror(random)) reverse(input_.rank() - 1);
  for (int axis = 1; training && augmentation_.flip && axis < input_.rank(); ++axis) {
    if (random.fork("flip").below(axis, 2) == 1) reverse(axis);
  }
  // Each axis in turn is brought to any of the places up to its own, either way round, by turns in one plane. So all
  // rotations are equally likely: 4 of a square, and 24 of a cube.
  for (size_t last = 1; training && last < equal_axes_.size(); ++last) {
    const uint64_t draw = random.fork("rotate").below(last, 2 * (last + 1));
    const bool stays = draw / 2 == last;
    const int from = equal_axes_[stays ? 0 : draw / 2];
    const int to = equal_axes_[last];
    for (uint64_t turn = 0; turn < 2 * (draw % 2) + (stays ? 0 : 1); ++turn) {
      std::swap(view.steps[from], view.steps[to]);
      reverse(to);
    }
  }
  return view;
}

void Transformer::copy_line(const float* sample, int64_t from, int64_t step, float factor,
                            std::span<float> line) const {
  const auto copy = [&](auto stride) {  // A stride that is known to be 1 lets the loops be vectorized.
    const int64_t count = std::ssize(line);
    for (int64_t i = 0; i < count; ++i) line[i] = sample[from + i * stride];
    if (log1p_) take_log1p(line);
    if (mean_.empty()) {
      for (float& value : line) value *= factor;
    } else {
      for (int64_t i = 0; i < count; ++i) line[i] = (line[i] - mean_[from + i * stride]) * factor;
    }
  };
  step == 1 ? copy(std::integral_constant<int64_t, 1>()) : copy(step);
}

void Transformer::apply(std::span<const float> sample, std::span<float> result, Phase phase,
                        const Random& random) const {
  const View view = choose_view(phase, random);
  // A line runs along the last axis, unless that is the channels'.
  const int axes = output_.rank() > 1 ? output_.rank() - 1 : output_.rank();
  const int64_t width = output_.elements(axes);
  for (int64_t line = 0; line * width < std::ssize(result); ++line) {
    int64_t from = view.start;
    int64_t index = 0;
    int64_t rest = line;
    for (int axis = axes - 1; axis >= 0; rest /= output_[axis--]) {
      index = rest % output_[axis];
      from += index * view.steps[axis];
    }
    const float factor = factors_[factors_.size() > 1 ? index : 0];
    copy_line(sample.data(), from, view.steps[axes], factor, result.subspan(line * width, width));
  }
}

}  // namespace convoy
