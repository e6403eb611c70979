#include "data/transformer.h"

#include <algorithm>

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

}  // namespace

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

int64_t crop_start(int axis, int64_t slack, Phase phase, const Random& random) {
  return phase == Phase::train ? static_cast<int64_t>(random.below(axis, slack + 1)) : slack / 2;
}

Transformer::Transformer(const Transform& transform, const Shape& sample)
    : input_(sample), output_(cropped(sample, transform.crop)), scale_(transform.scale), mirror_(transform.mirror) {
  if (mirror_ && sample.rank() < 2) throw InputError("samples of shape {} have no spatial axis to mirror", sample);
  if (transform.mean) mean_ = mean_of_whole_sample(*transform.mean, sample);
}

int64_t Transformer::start_of_line(int64_t line) const {
  int64_t start = 0;
  int64_t stride = 1;
  for (int axis = input_.rank() - 2; axis >= 0; --axis) {
    stride *= input_[axis + 1];
    start += line % output_[axis] * stride;
    line /= output_[axis];
  }
  return start;
}

void Transformer::apply(std::span<const float> sample, std::span<float> result, Phase phase,
                        const Random& random) const {
  const float scale = scale_;
  const auto copy = [&](int64_t from, std::span<float> to) {
    if (mean_.empty()) {
      for (size_t i = 0; i < to.size(); ++i) to[i] = sample[from + i] * scale;
    } else {
      for (size_t i = 0; i < to.size(); ++i) to[i] = (sample[from + i] - mean_[from + i]) * scale;
    }
  };

  // Draw 0 decides the mirroring, and draw k the crop along axis k.
  const bool mirrored = mirror_ && random.below(0, 2) == 1;
  if (!mirrored && input_ == output_) {
    copy(0, result);
    return;
  }
  int64_t corner = 0;
  for (int axis = 1; axis < input_.rank(); ++axis) {
    corner = corner * input_[axis] + crop_start(axis, input_[axis] - output_[axis], phase, random);
  }
  const int64_t width = output_.dims().back();
  for (int64_t line = 0; line * width < std::ssize(result); ++line) {
    const std::span<float> to = result.subspan(line * width, width);
    copy(corner + start_of_line(line), to);
    if (mirrored) std::ranges::reverse(to);
  }
}

}  // namespace convoy
