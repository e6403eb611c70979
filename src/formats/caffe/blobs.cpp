#include "formats/caffe/blobs.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "storage/input_file.h"

namespace convoy::caffe {
namespace {

class FileStream final : public google::protobuf::io::CopyingInputStream {
 public:
  explicit FileStream(const InputFile& file) : file_(file) {}

  int Read(void* buffer, int size) override {
    const int64_t count = std::min<int64_t>(size, file_.size() - offset_);
    file_.read(std::exchange(offset_, offset_ + count), {static_cast<char*>(buffer), static_cast<size_t>(count)});
    return static_cast<int>(count);
  }

 private:
  const InputFile& file_;
  int64_t offset_ = 0;
};

}  // namespace

void read_message(const std::filesystem::path& file, std::string_view kind, google::protobuf::Message& message) {
  constexpr int kPieceBytes = 1 << 20;
  const InputFile input(file);
  if (input.size() > int64_t{kMaxFileBytes}) throw InputError("{}: it is beyond the limit of 2 GiB", file.string());
  FileStream stream(input);
  google::protobuf::io::CopyingInputStreamAdaptor pieces(&stream, kPieceBytes);
  if (message.ParseFromZeroCopyStream(&pieces)) return;

  const std::string start = input.head(32);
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
