#include <algorithm>
#include <array>

#include "formats/caffe/files.h"
#include "formats/caffe/layers/layer_type.h"
#include "formats/caffe/mean.h"

namespace convoy::caffe {
namespace {

Transform to_transform(const Layer& layer) {
  const proto::TransformationParameter& spec = layer.spec.transform_param();
  Transform transform{.scale = spec.scale(), .crop = spec.crop_size(), .mirror = spec.mirror()};
  if (spec.has_mean_file() && !spec.mean_value().empty()) throw InputError("give mean_file or mean_value, not both");
  if (spec.has_mean_file()) {
    if (const auto file = locate(spec.mean_file(), layer.location.source)) transform.mean = read_mean(*file);
  } else if (!spec.mean_value().empty()) {
    transform.mean = Tensor{{spec.mean_value_size()}, {spec.mean_value().begin(), spec.mean_value().end()}};
  }

  const bool force_color = spec.force_color() || layer.spec.data_param().force_encoded_color();
  if (force_color && spec.force_gray()) throw InputError("it forces both color and gray; choose one");
  if (force_color) transform.color = Color::bgr;
  if (spec.force_gray()) transform.color = Color::grey;
  return transform;
}

void check_mean(const Layer& layer, Findings& findings) {
  const proto::TransformationParameter& spec = layer.spec.transform_param();
  if (!spec.has_mean_file() || locate(spec.mean_file(), layer.location.source)) return;
  findings.absence(layer.location, layer.says(fmt::format("its mean_file \"{}\" is not there", spec.mean_file())));
}

Feed make_feed(const Layer& layer, const std::string& source, int64_t batch) {
  if (batch < 1) throw InputError("it needs a batch_size of at least 1");
  Feed feed{.origin = layer.origin(),
            .source = locate(source, layer.location.source).value_or(source),
            .batch = batch,
            .transform = to_transform(layer)};
  for (const std::string& top : layer.spec.top()) feed.columns.push_back({top});
  return feed;
}

void feed_database(const Layer& layer, std::vector<Feed>& feeds) {
  const proto::DataParameter& spec = layer.spec.data_param();
  feeds.emplace_back(make_feed(layer, spec.source(), spec.batch_size())).shuffle = spec.shuffle();
}

void feed_hdf5(const Layer& layer, std::vector<Feed>& feeds) {
  const proto::HDF5DataParameter& spec = layer.spec.hdf5_data_param();
  feeds.emplace_back(make_feed(layer, spec.source(), spec.batch_size())).shuffle =
      !spec.has_shuffle() || spec.shuffle();
}

void feed_memory(const Layer& layer, std::vector<Feed>& feeds) {
  const proto::MemoryDataParameter& spec = layer.spec.memory_data_param();
  Feed feed = make_feed(layer, "", spec.batch_size());
  const int64_t crop = feed.transform.crop;
  const Shape sample{spec.channels(), crop > 0 ? crop : spec.height(), crop > 0 ? crop : spec.width()};
  if (sample.elements() == 0) throw InputError("it needs channels, height and width");
  feed.columns[0].shape = sample;
  if (feed.columns.size() > 1) feed.columns[1].shape = Shape{};
  feeds.push_back(std::move(feed));
}

/// Inputs with the same batch become columns of one feed, so that one source can fill both data and labels.
void feed_shapes(const Layer& layer, const std::vector<Shape>& shapes, std::vector<Feed>& feeds) {
  const int tops = layer.spec.top_size();
  if (shapes.size() > 1 && std::ssize(shapes) != tops) {
    throw InputError("it has {} shapes for {} top(s)", shapes.size(), tops);
  }
  for (int i = 0; i < tops; ++i) {
    Feed::Column column{layer.spec.top(i)};
    int64_t batch = 1;
    if (!shapes.empty()) {
      const Shape& shape = shapes[shapes.size() > 1 ? i : 0];
      if (shape.rank() == 0 || shape.elements() == 0) throw InputError("its shape {} is empty", shape);
      column.shape = shape.slice(1);
      batch = shape[0];
    }
    auto feed = std::ranges::find_if(feeds, [&](const Feed& f) { return f.source.empty() && f.batch == batch; });
    if (feed == feeds.end()) feed = feeds.insert(feed, {.origin = layer.origin(), .batch = batch});
    feed->columns.push_back(std::move(column));
  }
}

std::vector<Shape> to_shapes(const google::protobuf::RepeatedPtrField<proto::BlobShape>& specs) {
  std::vector<Shape> shapes;
  for (const proto::BlobShape& spec : specs) shapes.emplace_back(std::vector(spec.dim().begin(), spec.dim().end()));
  return shapes;
}

void feed_input(const Layer& layer, std::vector<Feed>& feeds) {
  feed_shapes(layer, to_shapes(layer.spec.input_param().shape()), feeds);
}

void feed_dummy(const Layer& layer, std::vector<Feed>& feeds) {
  const proto::DummyDataParameter& spec = layer.spec.dummy_data_param();
  std::vector<Shape> shapes = to_shapes(spec.shape());
  const bool has_old_shapes = shapes.empty();
  for (int top = 0; has_old_shapes && top < layer.spec.top_size(); ++top) {
    const auto extent = [&](const auto& given) -> int64_t {
      if (given.size() != 1 && given.size() != layer.spec.top_size()) {
        throw InputError("it needs a shape, or num, channels, height and width, once or for each top");
      }
      return given[given.size() > 1 ? top : 0];
    };
    shapes.push_back({extent(spec.num()), extent(spec.channels()), extent(spec.height()), extent(spec.width())});
  }
  feed_shapes(layer, shapes, feeds);
}

void check_dummy(const Layer& layer, Findings& findings) {
  findings.notice(layer.location, "DummyData is read as Input, so its fillers have no effect");
}

constexpr Count kNone{0, 0};
constexpr Count kAny{1, Count::kMany};

constexpr auto kTypes = std::to_array<LayerType>({
    {"Data", "data_param transform_param", nullptr, kNone, {1, 2}, nullptr, check_mean, feed_database},
    {"DummyData", "dummy_data_param", nullptr, kNone, kAny, nullptr, check_dummy, feed_dummy},
    {"HDF5Data", "hdf5_data_param transform_param", nullptr, kNone, kAny, nullptr, check_mean, feed_hdf5},
    {"Input", "input_param", nullptr, kNone, kAny, nullptr, nullptr, feed_input},
    {"MemoryData", "memory_data_param transform_param", nullptr, kNone, {1, 2}, nullptr, check_mean, feed_memory},
});

}  // namespace

std::span<const LayerType> data_layers() { return kTypes; }

}  // namespace convoy::caffe
