#include "train/preprocessing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "data/dataset.h"
#include "graph/zoo/pytorch.h"

namespace convoy {
namespace {

constexpr float kWhite = 255;
/// Nets for images up to this size are for digits and icons, which crops and mirrors would spoil.
constexpr int64_t kSmallSide = 64;

void take_values(Transform& transform, const Transform& from) {
  std::tie(transform.mean, transform.scale, transform.deviation, transform.color, transform.log1p) =
      std::tie(from.mean, from.scale, from.deviation, from.color, from.log1p);
}

/// The values that most published nets of the kind were trained on.
Transform usual_values(int64_t channels, const Circumstances& circumstances) {
  const bool from_caffe = circumstances.kind == Problem::Kind::caffe;
  if (channels != 3) return {.scale = 1 / (from_caffe ? kWhite + 1 : kWhite)};
  if (from_caffe && circumstances.has_weights) return {.mean = Tensor{{3}, {104, 117, 123}}, .color = Color::bgr};
  return zoo::imagenet_pixels();
}

/// A net that takes any size labels an image at about its own, in multiples of what a U-Net halves it by.
Shape size_for_maps(const ImageHeader& image) {
  constexpr double kLongestSide = 512;
  constexpr int64_t kMultiple = 32;
  const double factor = std::min(1.0, kLongestSide / static_cast<double>(std::max(image.height, image.width)));
  const auto side = [&](int64_t extent) {
    return std::max<int64_t>(1, std::llround(static_cast<double>(extent) * factor / kMultiple)) * kMultiple;
  };
  return {side(image.height), side(image.width)};
}

/// Only a class holds for any part of an image, and a measurement may not survive a mirror.
void frame_for_task(Transform& transform, const Circumstances& circumstances) {
  const bool is_small = std::min(transform.resize.height, transform.resize.width) <= kSmallSide;
  if (circumstances.task == Task::Kind::classes && !circumstances.scores_maps && !is_small) return;
  transform.resize.kind = Resize::Kind::stretch;
  transform.augmentation = Augmentation{.mirror = !is_small && circumstances.task != Task::Kind::regression};
}

void resize_as_asked(Transform& transform, const std::optional<Shape>& sample, const Preprocessing& asked) {
  Resize& resize = transform.resize;
  if (!resize && (asked.size || asked.resize)) {
    if (!asked.size && !sample && asked.resize != Resize::Kind::none) throw InputError("--resize needs --size");
    resize = {.kind = Resize::Kind::stretch, .height = sample ? (*sample)[1] : 0, .width = sample ? (*sample)[2] : 0};
  }
  if (asked.size) std::tie(resize.height, resize.width) = std::pair((*asked.size)[0], (*asked.size)[1]);
  if (asked.resize) resize.kind = *asked.resize;
  if (!resize) resize = {};
}

void fit_images(Feed& feed, const Preprocessing& asked, const Source& data, const Circumstances& circumstances,
                const Notify& notify) {
  Transform& transform = feed.transform;
  std::optional<Shape>& sample = feed.columns.front().shape;
  if (sample && sample->rank() != 3) return;  // The data set says what is wrong.

  if (circumstances.lacks_loss && sample && transform == Transform{}) {
    take_values(transform, circumstances.trained_on.value_or(usual_values((*sample)[0], circumstances)));
    Shape size = asked.size.value_or(sample->slice(1));
    if (!asked.size && feed.columns.front().resizable && circumstances.scores_maps) {
      size = size_for_maps(first_image_header(data, 0));
    }
    transform.resize = {Resize::Kind::crop, size[0], size[1]};
    frame_for_task(transform, circumstances);
    if (circumstances.has_weights && !circumstances.trained_on && asked.mean.empty() && asked.deviation.empty()) {
      notify(
          "the net does not say what pixels it was trained on, so the usual ones are assumed; --mean, --std and "
          "--color give others");
    }
  } else if (circumstances.kind == Problem::Kind::built_in && transform.resize) {
    if (asked.size) transform.resize = {Resize::Kind::crop, (*asked.size)[0], (*asked.size)[1]};
    frame_for_task(transform, circumstances);
  }
  // CaffeOnSpark resizes through OpenCV, to the size that the layer states, and crops after that.
  if (const std::optional<FrameColumn>& stored = feed.columns.front().stored;
      stored && asked.resize && !transform.resize) {
    transform.resize = {*asked.resize, stored->shape[1], stored->shape[2], transform.resize.kept, false};
  }
  resize_as_asked(transform, sample, asked);
  if (asked.color) transform.color = *asked.color;

  // Without resizing, the size is the one that was asked for, or else the data's if the net takes it.
  const Shape size = transform.resize ? Shape{transform.resize.height, transform.resize.width}
                                      : asked.size.value_or(sample ? sample->slice(1) : Shape{});
  if (sample && transform.crop == 0) sample = sample->slice(0, 1) + size;
  if (!transform.resize && transform.augmentation) transform.augmentation->crop = false;
}

void fit_arrays(Feed& feed, const Preprocessing& asked, const Source& data, const Circumstances& circumstances,
                const Notify& notify) {
  if (asked.resize && !asked.color && feed.columns.front().stored) {
    notify("raw pixels are not resized, so they must have the size that the data layer states");
  } else if (asked.resize || asked.color) {
    throw InputError("--resize and --color are for image files, and these are arrays");
  }
  if (asked.augmentation && asked.augmentation->crop) {
    throw InputError("--augment crop is for image files; for random crops of arrays, give --size");
  }
  Feed::Column& column = feed.columns.front();
  const Shape& stored = data.columns().front().shape;
  if (asked.size) {
    if ((*asked.size)[0] != (*asked.size)[1])
      throw InputError("arrays are cropped to equal sides, so --size is one number");
    // Maps are learned from patches, but are scored and predicted whole.
    if (!circumstances.scores_maps || !circumstances.validates) feed.transform.crop = (*asked.size)[0];
  }
  if ((asked.size || circumstances.scores_maps) && column.shape && column.shape->rank() > 1) column.resizable = true;
  // Other arrays of the same height and width lie over the first, and move with it.
  const auto last_sides = [](const Shape& shape) { return shape.slice(std::max(0, shape.rank() - 2)); };
  for (size_t i = 1; (asked.size || asked.augmentation) && stored.rank() > 1 && i < feed.columns.size(); ++i) {
    if (i < data.columns().size() && last_sides(data.columns()[i].shape) == last_sides(stored))
      feed.columns[i].is_map = true;
  }
}

/// PyTorch's scripts give them for pixels from 0 to 1.
bool are_fractions(const Preprocessing& asked) {
  const auto is_fraction = [](float value) { return value >= 0 && value < 1; };
  return !asked.deviation.empty() && std::ranges::all_of(asked.deviation, is_fraction) &&
         std::ranges::all_of(asked.mean, is_fraction);
}

void normalize_as_asked(Transform& transform, Preprocessing asked, bool are_images, const Notify& notify) {
  if (are_images && are_fractions(asked)) {
    notify("--mean and --std are below 1, so they are taken as fractions of 255");
    for (float& value : asked.mean) value *= kWhite;
    for (float& value : asked.deviation) value *= kWhite;
  }
  if (!asked.mean.empty()) transform.mean = Tensor{{std::ssize(asked.mean)}, asked.mean};
  if (!asked.deviation.empty()) std::tie(transform.deviation, transform.scale) = std::pair(asked.deviation, 1.0F);
  if (asked.log1p) transform.log1p = true;
}

}  // namespace

Net with_preprocessing(Net net, const Preprocessing& asked, const Source& data, const Circumstances& circumstances,
                       const Notify& notify) {
  if (net.feeds.empty() || net.feeds.front().columns.empty()) return net;
  Feed& feed = net.feeds.front();
  const Source::Column& stored = data.columns().front();
  if (circumstances.kind == Problem::Kind::built_in && circumstances.trained_on) {
    take_values(feed.transform, *circumstances.trained_on);
  }
  stored.holds_images ? fit_images(feed, asked, data, circumstances, notify)
                      : fit_arrays(feed, asked, data, circumstances, notify);
  normalize_as_asked(feed.transform, asked, stored.holds_images, notify);
  // Whole arrays may have sides that cannot be turned, though their patches can.
  if (asked.augmentation) {
    feed.transform.augmentation = circumstances.validates && !stored.holds_images ? std::nullopt : asked.augmentation;
    feed.transform.mirror = false;
  }
  return net;
}

}  // namespace convoy
