#include "formats/onnx/read.h"
#include "formats/onnx/write.h"

namespace convoy::onnx {

bool is_onnx(const std::filesystem::path& file) { return file.extension() == ".onnx"; }

Model read(const std::filesystem::path& file, const Notify& /*notify_training*/) {
  throw InputError("{}: this build cannot read ONNX files", file.string());
}

void write(const std::filesystem::path& file, const Graph& /*graph*/, const TensorMap& /*weights*/,
           const WriteOptions& /*options*/) {
  throw InputError("{}: this build cannot write ONNX files", file.string());
}

}  // namespace convoy::onnx
