#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/error.h"
#include "graph/net.h"

namespace convoy::onnx {

/// What an ONNX file holds. Like a deploy net, it has no loss and names no sources.
///
/// Each phase has one feed for each of the file's inputs, with a batch of 1 unless the file fixes another, and builds
/// its graph for any batch. A column has a shape if the file fixes every axis but the batch, and a resizable one if it
/// leaves only spatial axes free. The graph's outputs are the file's.
///
/// Variables have the names of the file's initializers, and PyTorch's default fillers. Those that are mere constants
/// have a rate multiplier of zero.
struct Model {
  Net train;  ///< Uses the batch's statistics and dropout, in whichever mode the file was exported.
  Net test;
  TensorMap weights;  ///< Of every variable.
  std::map<std::string, std::string> metadata;
};

/// Whether the file is named or begins like an ONNX file.
bool is_onnx(const std::filesystem::path& file);

/// Throws an InputError that lists every unsupported operator, or else says what is wrong where. Tells
/// `notify_training` what matters only to whoever trains the net, such as that its BatchNorm was folded.
Model read(const std::filesystem::path& file, const Notify& notify_training);

}  // namespace convoy::onnx
