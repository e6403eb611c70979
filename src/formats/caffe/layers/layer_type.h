#pragma once

#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "formats/caffe/definition.h"
#include "graph/graph.h"

// To add a layer, write its function in the file of its family, and give it a line in the table at that file's end.

namespace convoy::caffe {

/// What a layer's function works with. An InputError that it throws is put down to the layer.
struct LayerBuilder {
  Graph& graph;
  const Layer& layer;
  const proto::LayerParameter& spec;
  Phase phase;
  ValueIds bottoms;

  Shape shape(int bottom = 0) const { return graph.shape(bottoms.at(bottom)); }
  ValueId add(const Op& op, const ValueIds& inputs) const { return graph.add(op, inputs, layer.origin()); }
  ValueIds add_node(const Op& op, const ValueIds& inputs) const { return graph.add_node(op, inputs, layer.origin()); }
  /// The same elements as another value, which can then have a name of its own.
  ValueId copy(ValueId value) const;

  /// One of the variables that the layer's type lists, by its index there.
  ValueId parameter(size_t index, const Shape& shape, const proto::FillerParameter& filler) const;
  ValueId statistic(size_t index, const Shape& shape) const;
};

struct Count {
  static constexpr int kMany = std::numeric_limits<int>::max();

  int least = 1;
  int most = 1;
};

inline constexpr Count kNone{0, 0};
inline constexpr Count kAny{1, Count::kMany};

using Names = std::vector<std::string_view>;

struct LayerType {
  std::string_view name;
  std::string_view blocks;  ///< The NAME_param blocks that it reads, with spaces between.
  /// Adds the layer's nodes, and returns its tops. Data layers have `feed` instead.
  ValueIds (*build)(const LayerBuilder&) = nullptr;
  Count bottoms;
  Count tops;
  /// What its variables are called after the layer's name, in the order of Caffe's blobs.
  Names (*variables)(const proto::LayerParameter&) = nullptr;
  /// Throws an InputError on settings that are not supported. It runs before any shape is known.
  void (*check)(const Layer&, Findings&) = nullptr;
  void (*feed)(const Layer&, std::vector<Feed>&) = nullptr;
  bool is_loss = false;  ///< Whether its first top has a loss weight of 1 by default.
};

std::span<const LayerType> data_layers();
std::span<const LayerType> elementwise_layers();
std::span<const LayerType> linear_layers();
std::span<const LayerType> loss_layers();
std::span<const LayerType> memory_layers();
std::span<const LayerType> recurrent_layers();
std::span<const LayerType> reduction_layers();
std::span<const LayerType> shape_layers();
std::span<const LayerType> window_layers();

/// Stands for any type that has no bottoms and is not supported, such as a Python data layer. --data replaces it.
const LayerType& foreign_data_layer();

/// Beside real data, a DummyData layer whose fillers are constant is no input, and gets a type that builds its tops.
void find_constants(std::vector<Layer>& layers);

/// A graph's inputs have the batch first. So a CoSData top with `transpose` becomes an input of another name, and a
/// layer that makes the top from that.
void split_transposed_tops(std::vector<Layer>& layers);

/// Null if there is none.
const LayerType* find_layer_type(std::string_view name);
/// The same, whatever the case and the underscores.
const LayerType* find_similar_layer_type(std::string_view name);

/// The NAME_param blocks that a layer, old or new, has.
std::vector<const google::protobuf::FieldDescriptor*> parameter_blocks(const google::protobuf::Message& layer);

/// Notes whatever is unsupported, or has no effect, in one layer taken alone.
void check_layer(const Layer& layer, Findings& findings);

inline Names weight_and_bias(bool has_bias) { return has_bias ? Names{"weight", "bias"} : Names{"weight"}; }

}  // namespace convoy::caffe
