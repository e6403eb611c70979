#include "checkpoint/model_file.h"

#include <algorithm>
#include <memory>

#include "checkpoint/json.h"
#include "core/names.h"
#include "graph/rewrite.h"
#include "graph/serialize.h"

// In the metadata, "model" is JSON with a version, the net's name and each phase's feeds, and "graph.test" and
// "graph.train" are the graphs. A transform's mean is a tensor, which its feed names.

namespace convoy {
namespace {

constexpr int kVersion = 1;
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
int64_t resize_of(const Feed& feed, const Graph& graph) {
  const Feed::Column& column = feed.columns.front();
  return column.resizable && sample_of(column, graph) != column.shape ? 0 : feed.transform.resize;
}

Json encode_feed(const Feed& feed, const Graph& graph) {
  Json columns = Json::array();
  for (const Feed::Column& column : feed.columns) {
    columns.push_back({{"input", column.input}});
    if (column.shape) columns.back()["shape"] = column.shape->dims();
    if (column.resizable) columns.back()["shape"] = sample_of(column, graph).dims();
  }
  return {{"layer", feed.origin.layer},
          {"columns", columns},
          {"source", feed.source},
          {"batch", feed.batch},
          {"shuffle", feed.shuffle},
          {"scale", feed.transform.scale},
          {"crop", feed.transform.crop},
          {"mirror", feed.transform.mirror},
          {"color", name_of(color_of(feed, graph))},
          {"resize", resize_of(feed, graph)}};
}

Color decode_color(const std::string& name, const SafetensorsFile& file) {
  constexpr auto kNames = names_of(Color{});
  const auto found = std::ranges::find(kNames, name);
  if (found == kNames.end()) throw DamagedFile("{}: is damaged: {:?} is no color", std::string(file.path()), name);
  return static_cast<Color>(found - kNames.begin());
}

Feed decode_feed(const Json& json, const SafetensorsFile& file) {
  Feed feed{.origin = {.layer = json.at("layer"), .location = file.path()},
            .source = json.at("source"),
            .batch = json.at("batch"),
            .shuffle = json.at("shuffle"),
            .transform = {.scale = json.at("scale"),
                          .crop = json.at("crop"),
                          .mirror = json.at("mirror"),
                          .color = decode_color(json.at("color"), file),
                          .resize = json.at("resize")}};
  for (const Json& item : json.at("columns")) {
    Feed::Column& column = feed.columns.emplace_back(Feed::Column{.input = item.at("input")});
    if (item.contains("shape")) column.shape = Shape(item["shape"].get<std::vector<int64_t>>());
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
  return net;
}

SafetensorsFile open_model(const std::filesystem::path& path) {
  std::error_code ignored;
  return SafetensorsFile(std::filesystem::is_directory(path, ignored) ? path / kModelFileName : path);
}

TensorMap weights_of(const SafetensorsFile& file) {
  TensorMap tensors = file.read_all();
  std::erase_if(tensors, [](const auto& item) { return item.first.starts_with(kMeanPrefix); });
  return tensors;
}

}  // namespace

void write_model(const std::filesystem::path& path, const ModelDefinition& definition, const TensorStream& weights) {
  Json model{{"version", kVersion}, {"name", definition.name}};
  Metadata metadata;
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
      return Model{.test = decode_net(json, "test", file), .train = decode_net(json, "train", file)};
    });
  }
  if (!model.test && !model.train) {
    throw InputError("{}: holds tensors but no net; give it as --weights, and the net as --net", name);
  }
  model.weights = weights_of(file);
  return model;
}

TensorMap read_weights(const std::filesystem::path& path) { return weights_of(open_model(path)); }

}  // namespace convoy
