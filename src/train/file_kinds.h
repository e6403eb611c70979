#pragma once

#include <filesystem>

namespace convoy {

/// Whether the path is a run directory or a safetensors file.
bool is_model(const std::filesystem::path& path);
/// Whether it is a safetensors file of weights that PyTorch saved.
bool is_state_dict(const std::filesystem::path& path);
/// Whether it is an ONNX file.
bool is_onnx(const std::filesystem::path& path);
/// Throws an InputError that says what to give instead, if the file is a zip archive, as those of torch.save() are.
void refuse_torch_archive(const std::filesystem::path& file);

}  // namespace convoy
