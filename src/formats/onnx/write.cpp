#include "formats/onnx/write.h"

#include "formats/onnx/export/exporter.h"
#include "graph/rewrite.h"
#include "graph/simplify.h"

namespace convoy::onnx {
namespace {

/// The graph with twice the batch, unless the net is made for one batch only.
std::optional<Graph> with_double_batch(const Graph& graph) {
  ShapeMap inputs;
  for (const ValueId input : graph.inputs()) {
    const Shape shape = graph.shape(input);
    if (shape.rank() > 0) inputs[graph[input].name] = shape.with(0, 2 * shape[0]);
  }
  try {
    return with_input_shapes(graph, inputs);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// The axes that change with the batch are free.
Integers dims_of(const Shape& shape, const Shape& doubled, int64_t batch) {
  Integers dims = shape.dims();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (doubled[axis] != shape[axis]) dims[axis] = shape[axis] == batch ? Port::kBatch : Port::kFree;
  }
  return dims;
}

}  // namespace

void write(const std::filesystem::path& file, const Graph& graph, const TensorMap& weights,
           const WriteOptions& options) {
  // At a batch of 1, simplifying would take a tensor that repeats along the batch for one that does not.
  const Graph simple = simplify(with_double_batch(graph).value_or(graph));
  Document document = Exporter(simple, weights).run();
  document.name = options.name.empty() ? "net" : options.name;
  document.metadata = options.metadata;

  const std::optional<Graph> doubled = with_double_batch(simple);
  if (!doubled && options.notify)
    options.notify(fmt::format("{}: its batch is fixed, as the net takes no other", file.string()));
  const Graph& other = doubled ? *doubled : simple;
  int64_t batch = 0;
  for (size_t i = 0; i < simple.inputs().size(); ++i) {
    const Shape shape = simple.shape(simple.inputs()[i]);
    const auto port = std::ranges::find(document.inputs, simple[simple.inputs()[i]].name, &Port::name);
    if (port == document.inputs.end()) continue;
    if (batch == 0 && shape.rank() > 0) batch = shape[0];
    port->dims = dims_of(shape, other.shape(other.inputs()[i]), batch);
  }
  for (size_t i = 0; i < document.outputs.size(); ++i) {
    document.outputs[i].dims =
        dims_of(simple.shape(simple.outputs()[i].value), other.shape(other.outputs()[i].value), batch);
  }
  save(file, document, options.max_inline_bytes);
}

}  // namespace convoy::onnx
