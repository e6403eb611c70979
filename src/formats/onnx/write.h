#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "core/error.h"
#include "core/tensor.h"
#include "graph/graph.h"

namespace convoy::onnx {

struct WriteOptions {
  std::string name;
  std::map<std::string, std::string> metadata;  ///< Becomes the file's metadata_props.
  /// Weights of more bytes than this go to FILE.data, since protobuf cannot hold a message of 2 GiB.
  int64_t max_inline_bytes = 2'000'000'000;
  Notify notify;  ///< Hears of a net that takes only one size of batch, which the file then fixes.
};

/// Writes, atomically, an ONNX file that computes the graph's outputs at any batch. Its inputs are those of the graph
/// that the outputs depend on. The graph may be of either phase: the file has no dropout, and uses running statistics.
///
/// Throws an InputError that names the layer, if an output depends on a loss or on another op that ONNX lacks.
void write(const std::filesystem::path& file, const Graph& graph, const TensorMap& weights,
           const WriteOptions& options);

}  // namespace convoy::onnx
