#include "formats/caffe/blobs.h"

#include "core/error.h"
#include "formats/caffe/files.h"

namespace convoy::caffe {

namespace fs = std::filesystem;

void read_message(const fs::path& file, std::string_view kind, google::protobuf::Message& message) {
  std::ifstream stream = open_file(file);
  if (fs::file_size(file) > kMaxFileBytes) throw InputError("{}: it is beyond the limit of 2 GiB", file.string());
  if (message.ParseFromIstream(&stream)) return;

  std::string start(32, '\0');
  open_file(file).read(start.data(), std::ssize(start));
  std::string_view cause = "or it is cut short or damaged";
  if (start.starts_with("\x89HDF")) cause = "but HDF5";
  if (start.starts_with("version https://git-lfs")) cause = "but a Git LFS pointer to one; `git lfs pull` fetches it";
  throw InputError("{}: it is not a {} file, {}", file.string(), kind, cause);
}

Tensor take_tensor(proto::BlobProto& source) {
  proto::BlobProto blob;
  blob.Swap(&source);
  Tensor tensor;
  if (blob.has_num() || blob.has_channels() || blob.has_height() || blob.has_width()) {
    tensor.shape = {blob.num(), blob.channels(), blob.height(), blob.width()};
  } else {
    tensor.shape = Shape(std::vector(blob.shape().dim().begin(), blob.shape().dim().end()));
  }
  if (blob.double_data().empty()) {
    tensor.values.assign(blob.data().begin(), blob.data().end());
  } else {
    tensor.values.assign(blob.double_data().begin(), blob.double_data().end());
  }
  if (std::ssize(tensor.values) != tensor.shape.elements()) {
    throw InputError("a blob of shape {} holds {} values", tensor.shape, tensor.values.size());
  }
  return tensor;
}

void store(const Tensor& tensor, proto::BlobProto& blob) {
  blob.mutable_shape()->mutable_dim()->Assign(tensor.shape.dims().begin(), tensor.shape.dims().end());
  blob.mutable_data()->Assign(tensor.values.begin(), tensor.values.end());
}

bool same_but_for_leading_ones(const Shape& a, const Shape& b) {
  const auto trimmed = [](const Shape& shape) {
    int first = 0;
    while (first < shape.rank() && shape[first] == 1) ++first;
    return shape.slice(first);
  };
  return trimmed(a) == trimmed(b);
}

}  // namespace convoy::caffe
