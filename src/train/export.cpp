#include "train/export.h"

#include <fmt/ranges.h>

#include <array>

#include "formats/caffe/weights.h"
#include "formats/onnx/write.h"
#include "graph/predictions.h"
#include "run/agreement.h"
#include "run/destination.h"
#include "storage/atomic_file.h"
#include "storage/uri.h"
#include "train/fitting.h"
#include "train/net_inputs.h"
#include "train/trained_net.h"
#include "train/usage.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr auto kExtensions = std::to_array<std::string_view>({".onnx", ".prototxt", ".caffemodel", ".safetensors"});

std::string describe_geometry(const Transform& transform) {
  const Resize& resize = transform.resize;
  std::string text;
  if (resize.kind == Resize::Kind::stretch) text = fmt::format("stretch to {}×{}; ", resize.width, resize.height);
  if (resize.kind == Resize::Kind::crop) {
    text = fmt::format("resize in proportion to cover {:.0f}×{:.0f}, and take the central {}×{}; ",
                       static_cast<float>(resize.width) / resize.kept, static_cast<float>(resize.height) / resize.kept,
                       resize.width, resize.height);
  }
  if (transform.crop > 0) text += fmt::format("take the central {} of each side; ", transform.crop);
  return text;
}

std::string describe_arithmetic(const Transform& transform) {
  constexpr size_t kMaxShown = 16;
  std::string text = transform.log1p ? "log(1 + x)" : "x";
  if (const std::optional<Tensor>& mean = transform.mean) {
    text = mean->values.size() <= kMaxShown ? fmt::format("({} - {})", text, mean->values)
                                            : fmt::format("({} - the mean sample, of shape {})", text, mean->shape);
  }
  if (transform.scale != 1) text += fmt::format(" × {}", transform.scale);
  if (!transform.deviation.empty()) text += fmt::format(" / {}", transform.deviation);
  return text == "x" ? "take the values as they are" : "turn each value x into " + text;
}

std::string describe(const Transform& transform, const Shape& sample) {
  if (sample.rank() != 3) return describe_geometry(transform) + describe_arithmetic(transform);
  constexpr auto kColors = std::to_array<std::string_view>({"grey or BGR", "grey", "RGB", "BGR"});
  return fmt::format("read image files as {} from 0 to 255; {}{}", kColors.at(static_cast<size_t>(transform.color)),
                     describe_geometry(transform), describe_arithmetic(transform));
}

/// As `predict` would. That takes data, since image files and arrays are treated differently.
void settle_preprocessing(Problem& problem, const Request& request, const Notify& notify) {
  const bool is_asked = request.preprocessing != Preprocessing{};
  if (problem.kind == Problem::Kind::model) {
    if (is_asked) throw InputError("a trained model keeps its own preprocessing, so export takes no flags for that");
    return;
  }
  if (!request.data.empty()) return fit_for_prediction(problem, request, notify);
  if (is_asked) throw InputError("to record preprocessing, give --data too: an image, or arrays, that it is for");

  const Net net = problem.testing_net();
  if (net.task || net.feeds.empty() || net.feeds.front().columns.empty()) return;
  const Feed& feed = net.feeds.front();
  const std::optional<Shape>& sample = feed.columns.front().shape;
  if (feed.source.empty() && feed.transform == Transform{} && sample && sample->rank() == 3) {
    notify(
        "the net does not say how images are prepared, so the file takes them as they are; with --data IMAGE it "
        "records what predict does to them");
  }
}

/// A stored model stays fit for training.
void write_safetensors_model(const fs::path& path, const Request& request, const Problem& problem,
                             ModelDefinition definition, const TensorMap& weights) {
  TensorMap all;
  if (problem.kind == Problem::Kind::model) {
    Model model = read_model(path_of(request.net_or_model()));
    if (model.train) {
      const Net training = problem.training_net();
      definition.train = {training.feeds, training.build({})};
    }
    all = std::move(model.weights);
  }
  for (const auto& [name, tensor] : weights) all[name] = tensor;
  write_model(path, definition, TensorStream::of(all));
}

}  // namespace

ExportResult export_model(const Request& request, Collective& ranks, const Notify& notify) {
  ExportResult result = {.output = output_file(request.output, request.inputs(), kExtensions, ranks)};
  const fs::path& path = result.output;
  const std::string format = extension_of(path);
  Problem problem = read_problem(request, notify);
  adopt_model_of_weights(problem);
  settle_preprocessing(problem, request, notify);
  const TrainedNet trained = read_trained_net(request, problem, notify);
  const Graph graph = prediction_graph(trained.graph);
  const ModelDefinition definition = {.name = trained.net.name,
                                      .test = BuiltNet{trained.net.feeds, trained.graph},
                                      .task = trained.task,
                                      .from_onnx = problem.from_onnx};

  check_on_first_rank(ranks, [&] {
    if (path.has_parent_path()) create_folder(path.parent_path());
    in_context(fmt::format("cannot write {}", path.string()), [&] {
      if (format == ".onnx") write_onnx_model(path, definition, trained.weights, notify);
      if (format == ".prototxt") write_file(path, deploy_with_usage(graph, definition, notify));
      if (format == ".caffemodel") write_file(path, caffe::write_weights(trained.graph, trained.weights));
      if (format == ".safetensors") write_safetensors_model(path, request, problem, definition, trained.weights);
    });
  });

  for (const Feed& feed : feeds_of(trained.net, graph)) {
    for (const Feed::Column& column : feed.columns) {
      const bool is_first = &column == &feed.columns.front();
      const Shape sample = graph.shape(input_named(graph, column.input)).slice(1);
      result.inputs.push_back(
          {column.input, sample, is_first ? describe(feed.transform, sample) : describe_arithmetic({})});
    }
  }
  for (const Output& output : graph.outputs()) {
    const Shape shape = graph.shape(output.value);
    result.outputs.push_back({output.name, shape.slice(std::min(1, shape.rank()))});
  }
  if (trained.task) result.classes = trained.task->classes;
  return result;
}

void write_onnx_model(const fs::path& path, const ModelDefinition& definition, const TensorMap& weights,
                      const Notify& notify) {
  const BuiltNet& net = definition.test.value();
  onnx::write(
      path, prediction_graph(net.graph), weights,
      {.name = definition.name, .metadata = {{kUsageKey, encode_usage(net, definition.task)}}, .notify = notify});
}

}  // namespace convoy
