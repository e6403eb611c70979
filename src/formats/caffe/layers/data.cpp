#include <algorithm>
#include <array>

#include "formats/caffe/files.h"
#include "formats/caffe/layers/feed.h"
#include "formats/caffe/layers/layer_type.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reshape.h"

namespace convoy::caffe {
namespace {

void feed_database(const Layer& layer, std::vector<Feed>& feeds) {
  const proto::DataParameter& spec = layer.spec.data_param();
  feeds.emplace_back(make_feed(layer, spec.source(), spec.batch_size())).shuffle = spec.shuffle();
}

void feed_hdf5(const Layer& layer, std::vector<Feed>& feeds) {
  const proto::HDF5DataParameter& spec = layer.spec.hdf5_data_param();
  feeds.emplace_back(make_feed(layer, spec.source(), spec.batch_size())).shuffle =
      !spec.has_shuffle() || spec.shuffle();
}

void feed_images(const Layer& layer, std::vector<Feed>& feeds) {
  const proto::ImageDataParameter& spec = layer.spec.image_data_param();
  if ((spec.new_height() == 0) != (spec.new_width() == 0))
    throw InputError("give new_height and new_width, or neither");
  Feed& feed = feeds.emplace_back(make_feed(layer, spec.source(), spec.batch_size()));
  feed.shuffle = !spec.has_shuffle() || spec.shuffle();
  feed.root = locate(spec.root_folder(), layer.location.source).value_or(spec.root_folder());
  feed.transform.color = spec.is_color() ? Color::bgr : Color::grey;
  if (spec.new_height() == 0) return;
  feed.transform.resize = {
      .kind = Resize::Kind::stretch, .height = spec.new_height(), .width = spec.new_width(), .antialias = false};
}

std::string refusal_of(const Layer& foreign) {
  const proto::PythonParameter& python = foreign.spec.python_param();
  return fmt::format("the layer type \"{}\"{} is not supported, but --data can take its place", foreign.spec.type(),
                     python.has_layer() ? fmt::format(" ({}.{})", python.module(), python.layer()) : "");
}

/// Whichever stock block it stands in, as it mostly does in the forks' layers too. Else 1.
uint32_t stated_batch(const proto::LayerParameter& spec) {
  return std::max({spec.data_param().batch_size(), spec.hdf5_data_param().batch_size(),
                   spec.image_data_param().batch_size(), spec.window_data_param().batch_size()});
}

void feed_foreign(const Layer& layer, std::vector<Feed>& feeds) {
  feeds.emplace_back(make_feed(layer, "", stated_batch(layer.spec))).refusal = refusal_of(layer);
}

void check_foreign(const Layer& layer, Findings& findings) {
  check_mean(layer, findings);
  findings.caveat(layer.location, layer.says(refusal_of(layer)));
  findings.notice(layer.location,
                  fmt::format("of a {} layer, only its tops, its transform_param and a batch_size of {} are used",
                              layer.spec.type(), stated_batch(layer.spec)));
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

std::vector<Shape> dummy_shapes(const Layer& layer) {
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
  if (shapes.size() == 1) shapes.resize(layer.spec.top_size(), Shape(shapes[0]));
  if (std::ssize(shapes) != layer.spec.top_size()) {
    throw InputError("it has {} shapes for {} top(s)", shapes.size(), layer.spec.top_size());
  }
  return shapes;
}

void feed_dummy(const Layer& layer, std::vector<Feed>& feeds) { feed_shapes(layer, dummy_shapes(layer), feeds); }

/// A top whose first extent is the batch that find_constants() has put in `data_param` follows the real batch.
ValueIds constants(const LayerBuilder& b) {
  const auto& fillers = b.spec.dummy_data_param().data_filler();
  if (fillers.size() > 1 && fillers.size() != b.spec.top_size()) {
    throw InputError("it has {} data_filler for {} top(s)", fillers.size(), b.spec.top_size());
  }
  ValueIds tops;
  for (const Shape& shape : dummy_shapes(b.layer)) {
    const float value = fillers.empty() ? 0 : fillers[static_cast<int>(tops.size()) % fillers.size()].value();
    ValueId like;
    Shape fixed = shape;
    if (shape.rank() > 0 && shape[0] == b.spec.data_param().batch_size()) {
      Reshape column{std::vector<int64_t>(shape.rank(), 1)};
      column.dims[0] = 0;
      const ValueId rows = b.add(Reshape{{0, -1}}, {b.graph.inputs().front()});
      like = b.add(column, {b.add(Slice{{{.axis = 1, .end = 1}}}, {rows})});
      fixed = shape.with(0, 1);
    }
    tops.push_back(b.add(Expand{fixed.dims()}, {b.add(Fill{{}, value}, {}), like}));
  }
  return tops;
}

void check_dummy(const Layer& layer, Findings& findings) {
  findings.notice(layer.location, "DummyData is read as Input, so its fillers have no effect");
}

constexpr auto kTypes = std::to_array<LayerType>({
    {"Data", "data_param transform_param", nullptr, kNone, {1, 2}, nullptr, check_mean, feed_database},
    {"DummyData", "dummy_data_param", nullptr, kNone, kAny, nullptr, check_dummy, feed_dummy},
    {"HDF5Data", "hdf5_data_param transform_param", nullptr, kNone, kAny, nullptr, check_mean, feed_hdf5},
    {"ImageData", "image_data_param transform_param", nullptr, kNone, {1, 2}, nullptr, check_mean, feed_images},
    {"Input", "input_param", nullptr, kNone, kAny, nullptr, nullptr, feed_input},
});

constexpr LayerType kConstants{"DummyData", "dummy_data_param data_param", constants, kNone, kAny};

constexpr LayerType kForeign{
    .blocks = "data_param hdf5_data_param image_data_param python_param transform_param window_data_param",
    .bottoms = kNone,
    .tops = kAny,
    .check = check_foreign,
    .feed = feed_foreign};

}  // namespace

std::span<const LayerType> data_layers() { return kTypes; }

const LayerType& foreign_data_layer() { return kForeign; }

void find_constants(std::vector<Layer>& layers) {
  const auto feed_of = [](const Layer& layer) { return layer.type != nullptr ? layer.type->feed : nullptr; };
  const auto real = std::ranges::find_if(layers, [&](const Layer& layer) {
    return std::ranges::count(std::array{feed_database, feed_foreign, feed_hdf5, feed_images}, feed_of(layer)) > 0;
  });
  if (real == layers.end()) return;
  const auto is_constant = [](const proto::FillerParameter& filler) { return filler.type() == "constant"; };
  for (Layer& layer : layers) {
    if (feed_of(layer) != feed_dummy || !std::ranges::all_of(layer.spec.dummy_data_param().data_filler(), is_constant))
      continue;
    layer.type = &kConstants;
    layer.spec.mutable_data_param()->set_batch_size(stated_batch(real->spec));
  }
}

}  // namespace convoy::caffe
