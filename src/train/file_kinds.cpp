#include "train/file_kinds.h"

#include <string>
#include <string_view>

#include "checkpoint/safetensors.h"
#include "core/error.h"
#include "formats/onnx/read.h"
#include "graph/zoo/pytorch.h"
#include "storage/files.h"
#include "storage/input_file.h"

namespace convoy {

namespace fs = std::filesystem;

bool is_state_dict(const fs::path& path) {
  if (!is_file(path) || !is_model(path)) return false;
  const SafetensorsFile file(path);
  return file.checksum().empty() && zoo::is_state_dict(file.shapes());
}

bool is_onnx(const fs::path& path) { return is_there(path) && !is_model(path) && onnx::is_onnx(path); }

void refuse_torch_archive(const fs::path& file) {
  if (InputFile(file).head(4) != "PK\3\4") return;
  throw InputError(
      "{}: this is a zip archive, as torch.save writes, and is not read; export the net to ONNX for --net, or save "
      "its state dict with safetensors.torch.save_file for --weights",
      file.string());
}

bool is_model(const fs::path& path) {
  if (is_folder(path) || path.extension() == ".safetensors") return true;
  // A 64-bit length, then JSON.
  constexpr std::string_view kEndOfLength("\0\0\0\0{", 5);
  const std::string head = InputFile(path).head(9);
  return head.size() == 9 && head.ends_with(kEndOfLength);
}

}  // namespace convoy
