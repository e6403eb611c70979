#include "formats/caffe/mean.h"

#include "core/error.h"
#include "formats/caffe/blobs.h"

namespace convoy::caffe {

Tensor read_mean(const std::filesystem::path& file) {
  proto::BlobProto blob;
  read_message(file, "mean .binaryproto", blob);
  if (blob.data().empty() && blob.double_data().empty()) {
    throw InputError("{}: it is not a mean .binaryproto file: it holds no values", file.string());
  }
  Tensor mean = in_context(file.string(), [&] { return take_tensor(blob); });
  if (mean.shape.rank() >= 4 && mean.shape[0] == 1) mean.shape = mean.shape.slice(1);
  return mean;
}

std::string write_mean(const Tensor& mean) {
  Shape shape = Shape{1} + mean.shape;
  while (shape.rank() < 4) shape = shape + Shape{1};
  proto::BlobProto blob;
  store({shape, mean.values}, blob);
  if (shape.rank() == 4) {  // Scripts read these, and Caffe's own tool writes them.
    blob.set_num(1);
    blob.set_channels(static_cast<int32_t>(shape[1]));
    blob.set_height(static_cast<int32_t>(shape[2]));
    blob.set_width(static_cast<int32_t>(shape[3]));
  }
  return blob.SerializeAsString();
}

}  // namespace convoy::caffe
