#include "data/images/image_transformer.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "data/transformer.h"

namespace convoy {
namespace {

constexpr int64_t kMaxChannels = sizeof(Pixel);

/// The channels that the transform or the net calls for, if either does.
std::optional<int64_t> stated_channels(const Transform& transform, const Feed::Column& column) {
  if (transform.color != Color::native) return transform.color == Color::grey ? 1 : 3;
  if (column.shape) return (*column.shape)[0];
  if (!transform.mean) return std::nullopt;
  const Shape& mean = transform.mean->shape;
  if (mean.rank() >= 3) return mean[mean.rank() - 3];
  return mean.elements() > 1 ? std::optional(mean.elements()) : std::nullopt;
}

std::vector<int> lanes_for(int64_t channels, Color color) {
  if (channels == 1) return {0};
  if (channels == 3) return color == Color::rgb ? std::vector{0, 1, 2} : std::vector{2, 1, 0};
  if (channels == 4) return {2, 1, 0, 3};
  throw InputError("the net or its mean has {} channels, but an image gives 1, 3 or 4", channels);
}

Shape sides_of_sample(const Transform& transform, const Feed::Column& column, const ImageHeader& first) {
  if (transform.resize) return {transform.resize.height, transform.resize.width};
  if (transform.crop > 0) return {transform.crop, transform.crop};
  return column.shape && !column.resizable ? column.shape->slice(1) : Shape{first.height, first.width};
}

}  // namespace

ImageTransformer::ImageTransformer(const Transform& transform, const Feed::Column& column, const ImageHeader& first)
    : resizes_(transform.resize), crops_(transform.crop > 0), mirror_(transform.mirror), scale_(transform.scale) {
  if (column.shape && column.shape->rank() != 3) {
    throw InputError("input {:?} takes samples of shape {}, but an image has channels, height and width", column.input,
                     *column.shape);
  }
  const std::optional<int64_t> stated = stated_channels(transform, column);
  const int64_t channels = stated.value_or(first.channels);
  lanes_ = lanes_for(channels, transform.color);
  grey_by_chance_ = !stated && channels == 1;
  output_ = Shape{channels} + sides_of_sample(transform, column, first);
  typical_values_ = std::max(output_.elements(), channels * first.height * first.width);

  const Tensor mean = transform.mean.value_or(Tensor::filled({1}, 0));
  const bool mean_is_image = mean.shape.elements() > kMaxChannels;
  const Shape uncropped = resizes_ ? output_ : Shape{channels, first.height, first.width};
  mean_shape_ = mean_is_image ? uncropped : Shape{channels, 1, 1};
  mean_ = mean_of_whole_sample(mean, mean_shape_);
  expect_fit(first);
}

std::string ImageTransformer::describe() const {
  const std::string size = fmt::format("{}×{}", output_[2], output_[1]);
  std::string text = lanes_.size() == 1 ? "grey" : "";
  if (text.empty()) {
    for (const int lane : lanes_) text += "RGBA"[lane];
  }
  if (resizes_) {
    text += fmt::format(
        "; in training a random part, resized to {0} and mirrored at random; in testing the central {0} after "
        "resizing the shorter side to {1}",
        size, shorter_side_for(output_[1]));
  } else {
    text += fmt::format("; {}{}{}", crops_ ? "cropped to " : "", size, mirror_ ? "; mirrored at random" : "");
  }
  const bool by_channel = mean_shape_.elements(1) == 1;
  return fmt::format("{}; minus {}, times {:.4g}", text, by_channel ? fmt::to_string(mean_) : "the mean image", scale_);
}

void ImageTransformer::expect_fit(const ImageHeader& image) const {
  if (grey_by_chance_ && image.channels != 1) {
    throw InputError("it is in colour, but the first image is grey; set force_color or force_gray in transform_param");
  }
  if (resizes_) return;
  const auto refuse = [&](std::string_view what, const Shape& shape, std::string_view advice) {
    throw InputError("it is {}×{} pixels, but {} {}×{}; {}", image.width, image.height, what, shape[2], shape[1],
                     advice);
  };
  const auto differs = [&](const Shape& shape) { return image.height != shape[1] || image.width != shape[2]; };
  if (mean_shape_.elements(1) > 1 && differs(mean_shape_)) {
    refuse("the mean image is", mean_shape_, "resize the images, or use mean_value");
  }
  if (crops_ && (image.height < output_[1] || image.width < output_[2])) {
    refuse("the crop is", output_, "enlarge the image, or lower crop_size");
  }
  if (!crops_ && differs(output_)) {
    refuse("the net takes", output_, "this net neither resizes nor crops, so all images must have that size");
  }
}

template <typename Value>
void ImageTransformer::write_row(std::span<const Value> row, int64_t y, int64_t corner, bool mirrored,
                                 std::span<float> result) const {
  const int64_t width = output_[2];
  const int64_t mean_plane = mean_shape_[1] * mean_shape_[2];
  const int64_t mean_step = mean_plane > 1 ? 1 : 0;
  const int64_t step = mirrored ? -1 : 1;
  const float scale = scale_;
  for (int64_t channel = 0; channel < output_[0]; ++channel) {
    const int lane = lanes_[channel];
    const float* const mean = &mean_[channel * mean_plane + (corner + y * mean_shape_[2]) * mean_step];
    float* const line = &result[(channel * output_[1] + y) * width + (mirrored ? width - 1 : 0)];
    for (int64_t x = 0; x < width; ++x) line[x * step] = (row[x][lane] - mean[x * mean_step]) * scale;
  }
}

void ImageTransformer::apply(std::string_view file, std::span<float> result, Phase phase, const Random& random,
                             Workspace& workspace) const {
  const ImageHeader image = read_image_header(file);
  expect_fit(image);
  const bool training = phase == Phase::train;
  const bool grey = output_[0] == 1;
  const bool mirrored = (mirror_ || (resizes_ && training)) && random.below(0, 2) == 1;
  const int64_t height = output_[1];

  if (resizes_) {
    const Framing framing = training ? random_framing(image, height, random) : central_framing(image, height);
    Decoding decoding = workspace.resampler.prepare(framing, image);
    decoding.grey = grey;
    const Pixels pixels = decode_image(file, decoding, workspace.pixels);
    for (int64_t y = 0; y < height; ++y) write_row(workspace.resampler.row(pixels, y), y, 0, mirrored, result);
    return;
  }
  const auto crop = [&](int axis, int64_t extent) {
    const int64_t start = crop_start(axis, extent - output_[axis], phase, random);
    return Range{start, start + output_[axis]};
  };
  const Region region = {crop(1, image.height), crop(2, image.width)};
  const Pixels pixels = decode_image(file, {.region = region, .grey = grey}, workspace.pixels);
  const int64_t corner = region.rows.begin * image.width + region.columns.begin;
  for (int64_t y = 0; y < height; ++y) write_row(pixels.row(y), y, corner, mirrored, result);
}

}  // namespace convoy
