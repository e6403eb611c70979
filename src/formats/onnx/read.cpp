#include "formats/onnx/read.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "core/plural.h"
#include "formats/onnx/import/survey.h"
#include "graph/ops/window.h"
#include "graph/rewrite.h"
#include "graph/serialize.h"
#include "storage/files.h"
#include "storage/input_file.h"

namespace convoy::onnx {
namespace {

/// The batch at which a file that fixes none is interpreted. At 1, its axis could not be told from one that repeats.
constexpr int64_t kTrialBatch = 2;

/// The side that is assumed for free spatial axes, by their number.
constexpr std::array<int64_t, kMaxSpatialAxes> kDefaultSides = {1024, 224, 64};

Feed feed_of(const Port& port, const std::string& path) {
  if (!port.dims || port.dims->empty()) throw InputError("{}: input {:?} states no axes", path, port.name);
  Integers sample(port.dims->begin() + 1, port.dims->end());
  const int64_t spatial_axes = std::ssize(sample) - 1;
  const bool is_free = std::ranges::count(sample, Port::kFree) > 0;
  if (is_free && (sample[0] == Port::kFree || spatial_axes > kMaxSpatialAxes)) {
    throw InputError("{}: of input {:?}, only the batch and up to {} spatial axes may be free; fix its channels", path,
                     port.name, kMaxSpatialAxes);
  }
  if (is_free) std::ranges::replace(sample, Port::kFree, kDefaultSides.at(spatial_axes - 1));
  return {
      .origin = {.layer = port.name, .location = path},
      .columns = {{.input = port.name, .shape = in_context(path, [&] { return Shape(sample); }), .resizable = is_free}},
      .batch = std::max<int64_t>(port.dims->front(), 1)};
}

/// The shapes with the batch that the file was traced with, which its constants may hold, or else with `free_batch`.
ShapeMap as_traced(const Source& source, ShapeMap inputs, int64_t free_batch = kTrialBatch) {
  for (const Port& port : source.document.inputs) {
    const Integers dims = port.dims.value_or(Integers{});
    Shape& shape = inputs.at(port.name);
    if (shape.rank() != std::ssize(dims)) {
      throw InputError("{}: input {:?} has {} axes, but the data give it shape {}", source.path, port.name, dims.size(),
                       shape);
    }
    shape = shape.with(0, dims[0] == Port::kFree ? free_batch : dims[0]);
  }
  return inputs;
}

Net net_of(const std::shared_ptr<const Source>& source, const std::vector<Feed>& feeds, Phase phase) {
  return {.name = std::filesystem::path(source->path).stem(),
          .feeds = feeds,
          .build = [source, phase](const ShapeMap& inputs) {
            return with_input_shapes(Importer(*source, phase).run(as_traced(*source, inputs)), inputs);
          }};
}

/// One graph is to serve all batches, so the size of the batch must have left no trace in it.
void expect_any_batch(const Source& source, const Graph& graph, const ShapeMap& inputs) {
  const ShapeMap larger = as_traced(source, inputs, kTrialBatch + 1);
  if (larger == inputs) return;
  if (serialize(with_input_shapes(graph, larger)) != serialize(Importer(source, Phase::train).run(larger))) {
    throw InputError("{}: the net computes with the size of its batch, which is not supported", source.path);
  }
}

/// The TorchScript exporter numbers the new bias. The dynamo exporter names it after the weights, if it is new, and
/// gives the convolution the name of the BatchNorm's output.
bool has_folded_batch_norm(const Document& document) {
  return std::ranges::any_of(document.body.operations, [](const Operation& operation) {
    const Names& inputs = operation.inputs;
    if (!operation.type.starts_with("Conv")) return false;
    if (operation.outputs[0].starts_with("getitem")) return true;
    return inputs.size() > 2 && (inputs[2].starts_with("onnx::Conv") || inputs[2] == inputs[1] + "_bias");
  });
}

void tell_of_guesses(const Source& source, const Variables& variables, const Notify& notify) {
  if (has_folded_batch_norm(source.document)) {
    notify(
        fmt::format("{}: BatchNorm was folded into the convolutions at export. The net predicts the same, but trains "
                    "without normalization: use a low rate, or export it for training (see docs/onnx.md)",
                    source.path));
  }
  const auto tell = [&](const std::set<std::string>& names, std::string_view what) {
    constexpr size_t kShown = 6;
    if (names.empty()) return;
    notify(fmt::format("{}: {}: {}", source.path, what, abridged(names, kShown)));
  };
  tell(variables.fixed(), "taken for constants, which do not learn");
  tell(variables.copied(), "each layer gets its own copy of these, as all their elements are equal");
}

}  // namespace

bool is_onnx(const std::filesystem::path& file) {
  if (!is_file(file)) return false;
  if (file.extension() == ".onnx") return true;
  // The first field is the number ir_version, and the second is the producer's name or another of variable length.
  const std::string head = InputFile(file).head(3);
  return head.size() == 3 && head[0] == '\x08' && head[1] > 0 && (head[2] == '\x12' || head[2] == '\x3a');
}

Model read(const std::filesystem::path& file, const Notify& notify_training) {
  const auto source = std::make_shared<const Source>(survey(file));
  std::vector<Feed> feeds;
  ShapeMap inputs;
  for (const Port& port : source->document.inputs) {
    const Feed& feed = feeds.emplace_back(feed_of(port, source->path));
    inputs[port.name] = Shape{1} + feed.columns[0].shape.value_or(Shape{});
  }
  inputs = as_traced(*source, inputs);

  Importer importer(*source, Phase::train);
  const Graph graph = importer.run(inputs);
  expect_any_batch(*source, graph, inputs);
  Model model{.train = net_of(source, feeds, Phase::train),
              .test = net_of(source, feeds, Phase::test),
              .metadata = source->document.metadata};
  for (const Variable& variable : graph.variables()) {
    model.weights[variable.name] = {variable.shape, importer.variables().arrays().at(variable.name)->reals};
  }
  tell_of_guesses(*source, importer.variables(), notify_training);
  return model;
}

}  // namespace convoy::onnx
