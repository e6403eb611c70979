#pragma once

#include <filesystem>

#include "formats/onnx/import/importer.h"

namespace convoy::onnx {

/// Loads a file, and drops the nodes that its outputs do not need. Throws an InputError that lists all unsupported
/// operators among the rest.
Source survey(const std::filesystem::path& file);

}  // namespace convoy::onnx
