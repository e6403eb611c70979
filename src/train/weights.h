#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "graph/head.h"
#include "train/engine.h"

namespace convoy {

/// What these files hold for the graph's variables; a later file wins. Each is a .caffemodel, an ONNX or safetensors
/// file, or a run directory. Tells `notify` which layers are loaded, skipped and fresh. Throws an InputError if a shape
/// differs, a value is not finite, or a file has no layer of the graph's.
///
/// A `head` is passed over where a file's has another shape, or in any case if it `is_new`.
TensorMap load_weights(const std::vector<std::filesystem::path>& files, const Graph& graph, const Notify& notify,
                       const Head& head = {}, bool is_new = false);

/// Gives every variable its first values: those `given`, else its filler's, which depend only on the seed and its name.
void initialize(Engine& engine, const TensorMap& given, uint64_t seed);
/// Adds those same first values for the variables that the weights lack.
void fill_missing(TensorMap& weights, const Graph& graph, uint64_t seed);

}  // namespace convoy
