#include "checkpoint/model_file.h"

#include <algorithm>
#include <memory>

#include "checkpoint/json.h"
#include "core/names.h"
#include "graph/rewrite.h"
#include "graph/serialize.h"
#include "storage/files.h"

// In the metadata, "model" is JSON with a version, the net's name, its task and each phase's feeds, and "graph.test"
// and "graph.train" are the graphs. A transform's mean is a tensor, which its feed names.
//
// Version 1 has no task, and of a transform only scale, crop, mirror, mean, color and, as one side, resize.

namespace convoy {
namespace {

constexpr int kVersion = 2;
constexpr const char* kModelKey = "model";
constexpr std::string_view kMeanPrefix = "convoy.mean.";

std::string graph_key(const std::string& phase) { return "graph." + phase; }

Shape sample_of(const Feed::Column& column, const Graph& graph) {
  return graph.shape(graph.find(column.input)).slice(1);
}

/// The feed's own, unless that leaves to the data what training has settled.
Color color_of(const Feed& feed, const Graph& graph) {
  if (feed.transform.color != Color::native) return feed.transform.color;
  const Shape sample = sample_of(feed.columns.front(), graph);
  if (sample.rank() == 3 && sample[0] == 1) return Color::grey;
  return sample.rank() == 3 && sample[0] == 3 ? Color::bgr : Color::native;
}

/// A net that learned from arrays of another size than its own takes only images of that size.
Resize resize_of(const Feed& feed, const Graph& graph) {
  const Feed::Column& column = feed.columns.front();
  return column.resizable && sample_of(column, graph) != column.shape ? Resize{} : feed.transform.resize;
}

template <typename Enum>
Enum decode_name(const Json& json, std::string_view what) {
  const std::optional<Enum> value = value_named<Enum>(json.get<std::string>());
  if (!value) throw DamagedFile("is damaged: {:.80} is no {}", dump_json(json), what);
  return *value;
}

Json encode_resize(const Resize& resize) {
  return {{"kind", name_of(resize.kind)},
          {"height", resize.height},
          {"width", resize.width},
          {"kept", resize.kept},
          {"antialias", resize.antialias}};
}

Resize decode_resize(const Json& json) {
  if (json.is_number()) return json == 0 ? Resize{} : Resize{.kind = Resize::Kind::crop, .height = json, .width = json};
  return {.kind = decode_name<Resize::Kind>(json.at("kind"), "way to resize"),
          .height = json.at("height"),
          .width = json.at("width"),
          .kept = json.at("kept"),
          .antialias = json.at("antialias")};
}

Json encode_augmentation(const std::optional<Augmentation>& chosen) {
  if (!chosen) return nullptr;
  return {{"crop", chosen->crop}, {"mirror", chosen->mirror}, {"flip", chosen->flip}, {"rotate", chosen->rotate}};
}

std::optional<Augmentation> decode_augmentation(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Augmentation{
      .crop = json.at("crop"), .mirror = json.at("mirror"), .flip = json.at("flip"), .rotate = json.at("rotate")};
}

/// A class may be named after a folder, in bytes that are not UTF-8. Those are kept as a list of numbers.
Json encode_class(const std::string& name) {
  if (as_utf8(name) == name) return name;
  return std::vector<uint8_t>(name.begin(), name.end());
}

std::string decode_class(const Json& json) {
  if (json.is_string()) return json;
  const auto bytes = json.get<std::vector<uint8_t>>();
  return {bytes.begin(), bytes.end()};
}

Json encode_task(const Task& task) {
  Json json = {
      {"kind", name_of(task.kind)}, {"scores", task.scores}, {"labels", task.labels}, {"classes", Json::array()}};
  for (const std::string& name : task.classes) json["classes"].push_back(encode_class(name));
  if (task.ignore_label) json["ignore_label"] = *task.ignore_label;
  return json;
}

Task decode_task(const Json& json) {
  Task task{.kind = decode_name<Task::Kind>(json.at("kind"), "task"),
            .scores = json.at("scores"),
            .labels = json.at("labels")};
  std::ranges::transform(json.at("classes"), std::back_inserter(task.classes), decode_class);
  if (json.contains("ignore_label")) task.ignore_label = json["ignore_label"].get<int64_t>();
  return task;
}

/// Without its mean.
Json encode_transform(const Feed& feed, const Graph& graph) {
  const Transform& transform = feed.transform;
  return {{"scale", transform.scale},
          {"crop", transform.crop},
          {"mirror", transform.mirror},
          {"color", name_of(color_of(feed, graph))},
          {"resize", encode_resize(resize_of(feed, graph))},
          {"deviation", transform.deviation},
          {"log1p", transform.log1p},
          {"augmentation", encode_augmentation(transform.augmentation)}};
}

Transform decode_transform(const Json& json) {
  return {.scale = json.at("scale"),
          .crop = json.at("crop"),
          .mirror = json.at("mirror"),
          .color = decode_name<Color>(json.at("color"), "color"),
          .resize = decode_resize(json.at("resize")),
          .deviation = json.value("deviation", std::vector<float>()),
          .log1p = json.value("log1p", false),
          .augmentation = decode_augmentation(json.value("augmentation", Json()))};
}

Json encode_stored(const FrameColumn& column) {
  return {{"name", column.name},
          {"kind", name_of(column.kind)},
          {"shape", column.shape.dims()},
          {"details", column.details}};
}

FrameColumn decode_stored(const Json& json) {
  FrameColumn column{.name = json.at("name"),
                     .kind = decode_name<FrameColumn::Kind>(json.at("kind"), "kind of column"),
                     .shape = Shape(json.at("shape").get<std::vector<int64_t>>()),
                     .details = json.at("details")};
  if (column.shape.rank() != 3) throw DamagedFile("is damaged: a DataFrame's column has shape {}", column.shape);
  return column;
}

Json encode_feed(const Feed& feed, const Graph& graph) {
  Json columns = Json::array();
  for (const Feed::Column& column : feed.columns) {
    columns.push_back({{"input", column.input}});
    if (column.shape) columns.back()["shape"] = column.shape->dims();
    if (column.resizable) columns.back()["shape"] = sample_of(column, graph).dims();
    if (column.is_map) columns.back()["is_map"] = true;
    if (column.stored) columns.back()["stored"] = encode_stored(*column.stored);
  }
  Json json = {{"layer", feed.origin.layer}, {"columns", columns},      {"source", feed.source},
               {"batch", feed.batch},        {"shuffle", feed.shuffle}, {"root", feed.root}};
  json.update(encode_transform(feed, graph));
  return json;
}

Feed decode_feed(const Json& json, const SafetensorsFile& file) {
  Feed feed{.origin = {.layer = json.at("layer"), .location = file.path()},
            .source = json.at("source"),
            .batch = json.at("batch"),
            .shuffle = json.at("shuffle"),
            .transform = in_context(file.path().string(), [&] { return decode_transform(json); }),
            .root = json.value("root", "")};
  for (const Json& item : json.at("columns")) {
    Feed::Column& column = feed.columns.emplace_back(Feed::Column{.input = item.at("input")});
    if (item.contains("shape")) column.shape = Shape(item["shape"].get<std::vector<int64_t>>());
    column.is_map = item.value("is_map", false);
    if (item.contains("stored"))
      column.stored = in_context(file.path().string(), [&] { return decode_stored(item["stored"]); });
  }
  if (json.contains("mean")) feed.transform.mean = file.read(json["mean"]);
  return feed;
}

std::optional<Net> decode_net(const Json& model, const std::string& phase, const SafetensorsFile& file) {
  const std::string path = file.path();
  const auto text = file.metadata().find(graph_key(phase));
  if (text == file.metadata().end()) return std::nullopt;
  const auto graph = std::make_shared<const Graph>(in_context(path, [&] { return deserialize_graph(text->second); }));

  Net net{.name = model.at("name"),
          .build = [graph](const ShapeMap& inputs) { return with_input_shapes(*graph, inputs); }};
  std::vector<std::string> filled;
  for (const Json& item : model.at("feeds").at(phase)) {
    for (const Feed::Column& column : net.feeds.emplace_back(decode_feed(item, file)).columns)
      filled.push_back(column.input);
  }
  if (!std::ranges::equal(filled, graph->inputs(), {}, {}, [&](ValueId input) { return (*graph)[input].name; })) {
    throw DamagedFile("{}: is damaged: the feeds of the {} phase are not its graph's inputs", path, phase);
  }
  if (model.contains("task")) net.task = in_context(path, [&] { return decode_task(model["task"]); });
  return net;
}

SafetensorsFile open_model(const std::filesystem::path& path) {
  return SafetensorsFile(is_folder(path) ? path / kModelFileName : path);
}

TensorMap weights_of(const SafetensorsFile& file) {
  TensorMap tensors = file.read_all();
  std::erase_if(tensors, [](const auto& item) { return item.first.starts_with(kMeanPrefix); });
  return tensors;
}

}  // namespace

void write_model(const std::filesystem::path& path, const ModelDefinition& definition, const TensorStream& weights) {
  Json model{{"version", kVersion}, {"name", definition.name}, {"from_onnx", definition.from_onnx}};
  if (definition.task) model["task"] = encode_task(*definition.task);
  Metadata metadata = definition.notes;
  TensorMap means;
  const auto add_phase = [&](const std::string& phase, const BuiltNet& net) {
    metadata[graph_key(phase)] = serialize(net.graph);
    Json& feeds = model["feeds"][phase] = Json::array();
    for (const Feed& feed : net.feeds) {
      const std::string mean = fmt::format("{}{}.{}", kMeanPrefix, phase, feeds.size());
      feeds.push_back(encode_feed(feed, net.graph));
      if (!feed.transform.mean) continue;
      feeds.back()["mean"] = mean;
      means[mean] = *feed.transform.mean;
    }
  };
  if (definition.test) add_phase("test", *definition.test);
  if (definition.train) add_phase("train", *definition.train);
  metadata[kModelKey] = dump_json(model);

  TensorStream tensors{weights.shapes, [&](const std::string& name) {
                         return means.contains(name) ? means.at(name) : weights.fetch(name);
                       }};
  for (const auto& [name, mean] : means) tensors.shapes[name] = mean.shape;
  write_safetensors(path, tensors, metadata);
}

Model read_model(const std::filesystem::path& path) {
  const SafetensorsFile file = open_model(path);
  const std::string name = file.path();
  const auto text = file.metadata().find(kModelKey);
  Model model;
  if (text != file.metadata().end() && !file.checksum().empty()) {
    model = decode_json(text->second, name + ": the model", [&](const Json& json) {
      expect_version(json.at("version"), kVersion, name + ": the model");
      return Model{.test = decode_net(json, "test", file),
                   .train = decode_net(json, "train", file),
                   .from_onnx = json.value("from_onnx", false)};
    });
  }
  if (file.metadata().contains("als"))
    throw InputError("{}: is a recommender; use `convoy als evaluate` or `convoy als recommend`", name);
  if (!model.test && !model.train) {
    throw InputError("{}: holds tensors but no net; give it as --weights, and the net as --net", name);
  }
  model.weights = weights_of(file);
  return model;
}

bool holds_net(const std::filesystem::path& path) { return open_model(path).metadata().contains(kModelKey); }

TensorMap read_weights(const std::filesystem::path& path) { return weights_of(open_model(path)); }

std::string encode_usage(const BuiltNet& net, const std::optional<Task>& task) {
  const Feed& feed = net.feeds.at(0);
  Json json = {{"version", kVersion}, {"transform", encode_transform(feed, net.graph)}};
  if (const std::optional<Tensor>& mean = feed.transform.mean) {
    json["mean"] = {{"shape", mean->shape.dims()}, {"values", mean->values}};
  }
  if (task)
    json["task"] = encode_task({.kind = task->kind, .classes = task->classes, .ignore_label = task->ignore_label});
  return dump_json(json);
}

void apply_usage(std::string_view text, Net& net) {
  constexpr std::string_view kWhat = "its record of preprocessing";
  decode_json(text, kWhat, [&](const Json& json) {
    expect_version(json.at("version"), kVersion, kWhat);
    Transform transform = decode_transform(json.at("transform"));
    if (json.contains("mean")) {
      const Tensor mean = {Shape(json["mean"].at("shape").get<std::vector<int64_t>>()), json["mean"].at("values")};
      if (mean.shape.elements() != std::ssize(mean.values)) throw DamagedFile("{} has a damaged mean", kWhat);
      transform.mean = mean;
    }
    if (!net.feeds.empty()) net.feeds.front().transform = std::move(transform);
    if (json.contains("task")) net.task = decode_task(json["task"]);
  });
}

}  // namespace convoy
