#include "data/prepare/mean.h"

#include <cmath>
#include <numeric>

#include "core/tensor.h"
#include "formats/caffe/mean.h"
#include "storage/atomic_file.h"
#include "storage/uri.h"

namespace convoy {
namespace {

/// These merge without the cancellation of a sum of squares (Chan, Golub and LeVeque, 1979).
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;  ///< Of the differences from the mean.

  static Moments of(std::span<const float> values) {
    Moments moments{.count = static_cast<double>(values.size())};
    moments.mean = std::accumulate(values.begin(), values.end(), 0.0) / moments.count;
    for (const float value : values) moments.squares += (value - moments.mean) * (value - moments.mean);
    return moments;
  }

  void add(const Moments& other) {
    const double step = other.mean - mean;
    const double weight = other.count / (count + other.count);
    squares += other.squares + step * step * count * weight;
    mean += step * weight;
    count += other.count;
  }
};

struct Sample {
  Tensor tensor;  ///< An image has three channels, even if it is grey.
  std::vector<Moments> channels;
  bool is_colour = false;
};

Sample read_sample(RowReader& reader, int64_t row, NewSize size) {
  Sample sample;
  if (const Source::Column& column = reader.source.columns()[0]; column.holds_images) {
    const Picture picture = reader.with_image(row, 0, [&](auto file) { return load_picture(file, size, reader); });
    sample.is_colour = picture.channels > 1;
    sample.tensor = Tensor::filled({3, picture.height, picture.width}, 0);
    auto value = sample.tensor.values.begin();
    for (int c = 0; c < 3; ++c) {
      for (const Pixel& pixel : picture.pixels) *value++ = pixel[c];
    }
  } else {
    // An array of more channels than any image has is a volume that was stored without that axis.
    constexpr int64_t kMaxChannels = 16;
    const bool has_channels = column.shape.rank() > 3 || (column.shape.rank() == 3 && column.shape[0] <= kMaxChannels);
    sample.tensor = {has_channels ? column.shape : Shape{1} + column.shape, reader.values[0]};
  }
  const int64_t plane = sample.tensor.shape.elements(1);
  for (int64_t c = 0; c < sample.tensor.shape[0]; ++c) {
    const Moments moments = Moments::of(std::span(sample.tensor.values).subspan(c * plane, plane));
    if (!std::isfinite(moments.mean))
      throw InputError("{}: holds a value that is not finite", reader.source.locate(row, 0));
    sample.channels.push_back(moments);
  }
  return sample;
}

class SampleSum {
 public:
  void add(const Tensor& sample) {
    if (sums_.empty()) shape_ = sample.shape;
    if (sample.shape != shape_) {
      throw InputError("it is {}×{} pixels, but the first is {}×{}; a mean image needs --size", sample.shape[2],
                       sample.shape[1], shape_[2], shape_[1]);
    }
    sums_.resize(sample.values.size());
    std::ranges::transform(sums_, sample.values, sums_.begin(), std::plus());
  }

  Tensor mean(const ChannelStatistics& statistics) const {
    const int64_t channels = std::ssize(statistics.mean);
    const int64_t plane = shape_.elements(1);
    Tensor mean = Tensor::filled(shape_.with(0, channels), 0);
    for (int64_t i = 0; i < channels * plane; ++i) {
      const int64_t from = statistics.is_rgb ? (channels - 1 - i / plane) * plane + i % plane : i;
      mean.values[i] = static_cast<float>(sums_[from] / static_cast<double>(statistics.samples));
    }
    return mean;
  }

 private:
  Shape shape_;
  std::vector<double> sums_;
};

}  // namespace

ChannelStatistics compute_mean(const Source& source, NewSize size, const std::filesystem::path& binaryproto,
                               const PassOptions& options) {
  const bool holds_images = source.columns()[0].holds_images;
  if (size && !holds_images) throw InputError("only JPEG and PNG images can be resized, and these data have arrays");
  if (!binaryproto.empty()) {
    if (binaryproto.extension() != ".binaryproto")
      throw InputError("--output {}: must end in .binaryproto", binaryproto.string());
    probe_writable(folders_above(binaryproto).at(0));
  }

  ChannelStatistics statistics;
  std::vector<Moments> channels;
  SampleSum sum;
  Pass pass(source, options);
  pass.run(
      {0, source.rows()}, [&](RowReader& reader, int64_t row) { return read_sample(reader, row, size); },
      [&](int64_t row, const Sample& sample) {
        ++statistics.samples;
        statistics.is_rgb |= sample.is_colour;
        channels.resize(sample.channels.size());
        for (size_t c = 0; c < channels.size(); ++c) channels[c].add(sample.channels[c]);
        if (!binaryproto.empty()) in_row(source, row, 0, [&] { sum.add(sample.tensor); });
      });
  if (statistics.samples == 0) throw InputError("no sample could be read");

  statistics.skipped = pass.skipped();
  if (holds_images && !statistics.is_rgb) channels.resize(1);
  for (const Moments& channel : channels) {
    statistics.mean.push_back(channel.mean);
    statistics.deviation.push_back(std::sqrt(channel.squares / channel.count));
  }
  if (binaryproto.empty()) return statistics;
  if (binaryproto.has_parent_path()) create_folder(binaryproto.parent_path());
  write_file(binaryproto, caffe::write_mean(sum.mean(statistics)));
  return statistics;
}

}  // namespace convoy
