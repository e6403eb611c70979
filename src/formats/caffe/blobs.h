#pragma once

#include <filesystem>
#include <limits>
#include <string_view>

#include "core/tensor.h"
#include "formats/caffe/caffemodel.pb.h"

// What Caffe's binary files have in common.

namespace convoy::caffe {

/// Protobuf's limit.
inline constexpr size_t kMaxFileBytes = std::numeric_limits<int32_t>::max();

/// Throws an InputError that speaks of a `kind` file, if this is not one.
void read_message(const std::filesystem::path& file, std::string_view kind, google::protobuf::Message& message);

/// Takes the blob's memory away, so that only one blob of a large file is ever held twice.
Tensor take_tensor(proto::BlobProto& source);

void store(const Tensor& tensor, proto::BlobProto& blob);

/// Old files pad every shape to four axes with ones in front.
bool same_but_for_leading_ones(const Shape& a, const Shape& b);

}  // namespace convoy::caffe
