#pragma once

#include "formats/caffe/deploy_layers.h"
#include "graph/ops/constant.h"
#include "graph/ops/convolution.h"

// Some of Caffe's layers become several nodes, which must be one layer again in the files that Convoy writes.

namespace convoy::caffe {

/// Stands for the nodes of one layer. No back end runs it. (its bottoms and its blobs, each in order) → its tops
struct FoldedLayer {
  static constexpr std::string_view kName = "FoldedLayer";
  DeployLayer layer;
  Shapes tops;

  Shapes infer(const InputShapes& /*in*/) const { return tops; }
};

/// The graph, with the same variables, and with a FoldedLayer for each PReLU, Embed, LSTM, RNN, Im2col and ArgMax.
Graph fold_layers(const Graph& graph);

/// With these, a convolution that has a group for each channel gives every element of its window a channel.
Constant im2col_weights(const Convolution& op, const Shape& x);

}  // namespace convoy::caffe
