#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "checkpoint/model_file.h"
#include "core/error.h"

// What the files of a trained net say of its use: the preprocessing, the task and the classes. Caffe's format has no
// place for that, so a deploy net has it in a comment, on one line that starts with "# convoy: ".

namespace convoy {

/// The deploy net of `graph`, which is a model's test phase or its part that predicts. It has that comment, unless the
/// file would then be too large to read.
/// Throws an InputError if Caffe cannot express the net.
std::string deploy_with_usage(const Graph& graph, const ModelDefinition& definition, const Notify& notify);

/// Gives a net what the comment in its file says, if there is one and the net still takes plain inputs.
void apply_deploy_usage(const std::filesystem::path& file, Net& net);

/// The classes that a file of weights was trained on. Empty unless it is a model or an ONNX file that names them.
std::vector<std::string> stored_classes(const std::filesystem::path& weights);

}  // namespace convoy
