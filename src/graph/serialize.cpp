#include "graph/serialize.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <tuple>
#include <type_traits>

#include "core/error.h"
#include "core/names.h"
#include "graph/ops/activation.h"
#include "graph/ops/average.h"
#include "graph/ops/batch_norm.h"
#include "graph/ops/binary.h"
#include "graph/ops/classification.h"
#include "graph/ops/concat.h"
#include "graph/ops/constant.h"
#include "graph/ops/convolution.h"
#include "graph/ops/deconvolution.h"
#include "graph/ops/distance.h"
#include "graph/ops/dropout.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/gather.h"
#include "graph/ops/inner_product.h"
#include "graph/ops/interpolate.h"
#include "graph/ops/lrn.h"
#include "graph/ops/matmul.h"
#include "graph/ops/normalization.h"
#include "graph/ops/pooling.h"
#include "graph/ops/rearrange.h"
#include "graph/ops/reduce.h"
#include "graph/ops/reshape.h"
#include "graph/ops/scale.h"
#include "graph/ops/sigmoid_loss.h"
#include "graph/ops/softmax.h"
#include "graph/ops/unary.h"

// The text holds "steps" that repeat the calls which built the graph, so values get the same numbers again, and
// reading checks all that building checks. Enumerations are stored by name. An attribute that the text lacks keeps its
// default, so an op can gain attributes within a version.

namespace convoy {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 1;
constexpr int kMaxDepth = 16;

/// Calls `visit` with a default instance of every op that a net can hold.
void for_each_op(auto&& visit) {
  std::apply(
      [&](const auto&... ops) { (visit(ops), ...); },
      std::tuple<Accuracy, Activation, ArgMax, Average, BatchNorm, Binary, Concat, Constant, Convolution, Crop,
                 Deconvolution, DistanceLoss, Dropout, Expand, Fill, Gather, GroupNorm, InnerProduct, Interpolate,
                 LayerNorm, Lrn, MatMul, Maximum, OneHot, Pad, Pooling, Product, Reduce, Reshape, Scale, SigmoidLoss,
                 Slice, Softmax, SoftmaxLoss, Split, StopGradient, Sum, Tile, Transpose, Unary>());
}

template <typename T, template <typename...> typename Template>
constexpr bool kIs = false;
template <template <typename...> typename Template, typename... Args>
constexpr bool kIs<Template<Args...>, Template> = true;

template <typename T>
concept Record = requires(T record) { record.fields([](const char*, auto&) {}); };

template <typename T>
Json encode(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<T, Shape>) {
    return value.dims();
  } else if constexpr (std::is_same_v<T, ValueId>) {
    return value.index;
  } else if constexpr (std::is_same_v<T, float>) {
    if (std::isnan(value)) return "nan";  // JSON has no such numbers.
    return std::isinf(value) ? Json(value > 0 ? "inf" : "-inf") : Json(value);
  } else if constexpr (kIs<T, std::optional>) {
    return value ? encode(*value) : Json();
  } else if constexpr (kIs<T, std::vector>) {
    Json array = Json::array();
    for (const auto& item : value) array.push_back(encode(item));
    return array;
  } else if constexpr (Record<T> || OpType<T>) {
    Json object = Json::object();
    if constexpr (Record<T>) T(value).fields([&](const char* name, auto& field) { object[name] = encode(field); });
    return object;
  } else {
    return value;
  }
}

template <typename T>
T decode(const Json& json) {
  T value{};
  if constexpr (std::is_enum_v<T>) {
    const std::optional<T> named = value_named<T>(json.get<std::string>());
    if (!named) throw InputError("{} is unknown; a later release may have written it", json.dump());
    value = *named;
  } else if constexpr (std::is_same_v<T, Shape>) {
    value = Shape(json.get<std::vector<int64_t>>());
  } else if constexpr (std::is_same_v<T, ValueId>) {
    value.index = json.get<int>();
  } else if constexpr (std::is_same_v<T, float>) {
    if (json == "nan") return NAN;
    value = json == "inf" ? INFINITY : json == "-inf" ? -INFINITY : json.get<float>();
  } else if constexpr (kIs<T, std::optional>) {
    if (!json.is_null()) value = decode<typename T::value_type>(json);
  } else if constexpr (kIs<T, std::vector>) {
    for (const Json& item : json) value.push_back(decode<typename T::value_type>(item));
  } else if constexpr (Record<T>) {
    size_t known = 0;
    value.fields([&]<typename Field>(const char* name, Field& field) {
      if (!json.contains(name)) return;
      field = decode<Field>(json[name]);
      ++known;
    });
    if (known != json.size()) throw InputError("{} has an unknown attribute, of a later release?", json.dump());
  } else if constexpr (!OpType<T>) {
    value = json.get<T>();
  }
  return value;
}

Json encode_node(const Graph& graph, const Node& node) {
  Json step{{"op", node.op.name()}, {"inputs", encode(node.inputs)}, {"layer", node.origin.layer}};
  for_each_op([&]<typename T>(const T& /*tag*/) {
    if (const T* op = node.op.as<T>()) step["attributes"] = encode(*op);
  });
  if (!step.contains("attributes")) throw std::logic_error(fmt::format("{} cannot be stored", node.op.name()));
  for (const ValueId output : node.outputs) {
    Json& result = step["results"].emplace_back(Json::object());
    if (!graph[output].name.empty()) result["name"] = graph[output].name;
    if (const Variable* variable = graph.variable(output)) result["assigns"] = variable->name;
  }
  return step;
}

void decode_node(const Json& step, Graph& graph) {
  std::optional<Op> op;
  for_each_op([&]<typename T>(const T& /*tag*/) {
    if (step.at("op") == T::kName) op = decode<T>(step.at("attributes"));
  });
  if (!op) throw InputError("op {} is unknown; a later release may have written it", step.at("op").dump());
  const ValueIds outputs = graph.add_node(*op, decode<ValueIds>(step.at("inputs")), {step.at("layer")});
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Json& result = step.at("results").at(i);
    graph.set_name(outputs[i], result.value("name", ""));
    if (result.contains("assigns")) {
      graph.assign(graph.add_variable({.name = result["assigns"], .shape = graph.shape(outputs[i])}), outputs[i]);
    }
  }
}

Graph decode_graph(const Json& json) {
  if (const int version = json.at("version"); version != kVersion) {
    throw InputError("the graph has format version {}, and this release reads version {}", version, kVersion);
  }
  Graph graph;
  for (const Json& step : json.at("steps")) {
    if (step.contains("input")) {
      graph.add_input(step["input"], decode<Shape>(step.at("shape")));
    } else if (step.contains("variable")) {
      graph.set_name(graph.add_variable(decode<Variable>(step["variable"])), step.value("name", ""));
    } else {
      decode_node(step, graph);
    }
  }
  for (const Output& output : decode<std::vector<Output>>(json.at("outputs"))) graph.add_output(output);
  return graph;
}

}  // namespace

std::string serialize(const Graph& graph) {
  Json steps = Json::array();
  for (ValueId value{0}; value.index < std::ssize(graph.values()); ++value.index) {
    if (const Node* node = graph.producer(value)) {
      if (node->outputs[0] == value) steps.push_back(encode_node(graph, *node));
    } else if (const Variable* variable = graph.variable(value)) {
      steps.push_back({{"variable", encode(*variable)}, {"name", graph[value].name}});
    } else {
      steps.push_back({{"input", graph[value].name}, {"shape", encode(graph.shape(value))}});
    }
  }
  const Json json{{"version", kVersion}, {"steps", steps}, {"outputs", encode(graph.outputs())}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Graph deserialize_graph(std::string_view text) {
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
    if (depth > kMaxDepth) throw InputError("the graph is damaged: it nests more than {} deep", kMaxDepth);
    return true;
  };
  try {
    return decode_graph(Json::parse(text, limit_depth));
  } catch (const Json::exception& error) {
    throw InputError("the graph is damaged: {}", error.what());
  } catch (const std::logic_error&) {
    throw InputError("the graph is damaged: it refers to a value that it does not have");
  }
}

}  // namespace convoy
