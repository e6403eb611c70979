#include "backend/cpu/convolution/correlation.h"

#include <algorithm>
#include <numeric>

#include "backend/cpu/kernels/transpose.h"

namespace convoy::cpu {
namespace {

/// Sets one axis of the correlation for the inputs at `remainder` modulo the stride, and returns its taps.
std::vector<int64_t> reverse_axis(const Sliding& forward, int axis, int64_t remainder, Sliding& reverse) {
  // Tap k carries input remainder + j · stride to output j + shift(k), if that is whole.
  const int64_t stride = forward.stride[axis];
  const auto distance = [&](int64_t tap) { return remainder + forward.pad[axis] - tap * forward.dilation[axis]; };
  std::vector<int64_t> taps;
  for (int64_t tap = forward.kernel[axis] - 1; tap >= 0; --tap) {
    if (distance(tap) % stride == 0) taps.push_back(tap);
  }
  reverse.output[axis] = ceil_div(forward.input[axis] - remainder, stride);
  reverse.kernel[axis] = std::ssize(taps);
  if (!taps.empty()) reverse.pad[axis] = -distance(taps[0]) / stride;
  if (taps.size() > 1) reverse.dilation[axis] = (distance(taps[1]) - distance(taps[0])) / stride;
  return taps;
}

}  // namespace

Correlation Correlation::forward(const ConvolutionShape& shape) {
  const int64_t taps = shape.sliding.taps();
  Correlation result{.sliding = shape.sliding,
                     .groups = shape.groups,
                     .channels = shape.group_inputs(),
                     .columns = shape.group_outputs(),
                     .group_stride = shape.group_outputs() * shape.group_inputs() * taps,
                     .channel_stride = taps,
                     .column_stride = shape.group_inputs() * taps,
                     .destination = shape.sliding.output};
  result.taps.resize(taps);
  std::iota(result.taps.begin(), result.taps.end(), 0);
  return result;
}

std::vector<Correlation> Correlation::input_gradient(const ConvolutionShape& shape) {
  const Sliding& s = shape.sliding;
  Correlation part = forward(shape);
  std::swap(part.channels, part.columns);
  std::swap(part.channel_stride, part.column_stride);
  part.destination = s.input;
  part.spacing = s.stride;

  std::vector<Correlation> parts;
  const Triple remainders{std::min(s.stride[0], s.input[0]), std::min(s.stride[1], s.input[1]),
                          std::min(s.stride[2], s.input[2])};
  for (Position remainder(0, remainders); remainder.sample == 0; remainder.advance()) {
    part.offset = remainder.at;
    part.sliding = {.batch = s.batch, .input = s.output};
    std::array<std::vector<int64_t>, 3> taps;
    for (int axis = 0; axis < 3; ++axis) taps[axis] = reverse_axis(s, axis, remainder.at[axis], part.sliding);
    part.taps.clear();
    for (const int64_t d : taps[0]) {
      for (const int64_t h : taps[1]) {
        for (const int64_t w : taps[2]) part.taps.push_back(dot({d, h, w}, strides_of(s.kernel)));
      }
    }
    parts.push_back(part);
  }
  return parts;
}

std::vector<Correlation> Correlation::of(const ConvolutionShape& shape, Pass pass) {
  return pass == Pass::input_gradient ? input_gradient(shape) : std::vector{forward(shape)};
}

void Correlation::pack(const float* weights, int64_t group, Range ks, int64_t first, int64_t pitch, int64_t tap_pitch,
                       float* to) const {
  const int64_t width = std::min(pitch, columns - first);
  const float* corner = weights + group * group_stride + ks.begin * channel_stride + first * column_stride;
  for (int64_t t = 0; t < std::ssize(taps); ++t) {
    const float* from = corner + taps[t];
    float* rows = to + t * tap_pitch;
    if (width < pitch) std::fill_n(rows, ks.size() * pitch, 0);
    if (channel_stride == 1) {
      kernels::transpose(from, column_stride, rows, pitch, width, ks.size());
      continue;
    }
    for (int64_t k = 0; k < ks.size(); ++k) {
      for (int64_t j = 0; j < width; ++j) rows[k * pitch + j] = from[k * channel_stride + j * column_stride];
    }
  }
}

void Correlation::finish(const kernels::Finish& finish, Range pixels, Range which, const float* rows,
                         int64_t pitch) const {
  if (is_contiguous()) return kernels::finish(finish, {rows, pitch, which, pixels.begin, pixels.size()});
  const Triple strides = strides_of(destination);
  Position position(pixels.begin, sliding.output);
  for (int64_t left = pixels.size(); left > 0;) {
    const int64_t length = std::min(left, sliding.output[2] - position.at[2]);
    const int64_t first =
        position.sample * volume(destination) + dot(offset, strides) + dot(times(position.at, spacing), strides);
    kernels::finish(finish, {rows, pitch, which, first, length, spacing[2]});
    position.advance(length);
    rows += length * pitch;
    left -= length;
  }
}

void Correlation::prefetch_source(kernels::Prefetch& prefetch, const float* source, int64_t pitch, Range pixels,
                                  Range ks) const {
  if (pixels.size() <= 0 || ks.size() <= 0) return;
  const Triple strides = strides_of(sliding.input);
  const auto pixel_under = [&](int64_t pixel, int64_t k) {
    const Position position(pixel, sliding.output);
    const Triple tap = times(Position(k / channels, sliding.kernel).at, sliding.dilation);
    const int64_t index = position.sample * volume(sliding.input) + dot(sliding.corner(position.at), strides);
    return std::clamp<int64_t>(index + dot(tap, strides), 0, sliding.input_pixels() - 1);
  };
  const int64_t first = pixel_under(pixels.begin, ks.begin);
  const int64_t count = pixel_under(pixels.end - 1, ks.end - 1) + 1 - first;
  if (count * channels > 8 * pixels.size() * ks.size() && sliding.taps() > 1) return;  // Mostly not under any window.
  if (ks.begin / channels == (ks.end - 1) / channels) {
    prefetch.add(source + first * pitch + ks.begin % channels, ks.size(), count, pitch);
  } else {
    prefetch.add(source + first * pitch, channels, count, pitch);
  }
}

}  // namespace convoy::cpu
