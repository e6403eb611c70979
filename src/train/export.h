#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "checkpoint/model_file.h"
#include "train/request.h"

namespace convoy {

struct ExportResult {
  struct Blob {
    std::string name;
    Shape shape;                ///< Of one sample.
    std::string preprocessing;  ///< Of an input: what its user must do to a sample, in words.
  };

  std::filesystem::path output;
  std::vector<Blob> inputs;
  std::vector<Blob> outputs;
  std::vector<std::string> classes;
};

/// Writes a trained net in the format that the extension of --output says. It has the outputs that `predict` gives.
/// Throws an InputError that says why, if the format cannot express it. Collective: rank 0 writes.
ExportResult export_model(const Request& request, Collective& ranks, const Notify& notify);

/// Writes the part of a model's test phase that predicts, with its preprocessing and classes in the metadata.
void write_onnx_model(const std::filesystem::path& path, const ModelDefinition& definition, const TensorMap& weights,
                      const Notify& notify);

}  // namespace convoy
