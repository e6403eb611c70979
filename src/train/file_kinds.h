#pragma once

#include <filesystem>

namespace convoy {

/// Whether the path is a run directory or a safetensors file.
bool is_model(const std::filesystem::path& path);
/// Whether it is a safetensors file of weights that PyTorch saved.
bool is_state_dict(const std::filesystem::path& path);
/// Whether it is an ONNX file.
bool is_onnx(const std::filesystem::path& path);

}  // namespace convoy
