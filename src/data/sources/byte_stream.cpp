#include "data/sources/byte_stream.h"

#include <algorithm>

namespace convoy {

ByteStream::ByteStream(const InputFile& file, bool gzipped) : file_(&file), size_(file.size()) {
  if (gzipped) gzip_.emplace(file);
}

std::string ByteStream::read(int64_t count) {
  std::string bytes;
  if (gzip_) {
    bytes = gzip_->read(count);
  } else if (file_ != nullptr) {
    bytes = file_->read(offset_, std::min(count, size_ - offset_));
  } else {
    bytes = memory_.substr(offset_, count);
  }
  offset_ += std::ssize(bytes);
  return bytes;
}

bool ByteStream::skip(int64_t count) {
  constexpr int64_t kPieceBytes = 1 << 16;
  const int64_t end = offset_ + count;
  if (!gzip_) offset_ = std::min(end, size_);
  while (offset_ < end && !read(std::min(end - offset_, kPieceBytes)).empty()) {
  }
  return offset_ == end;
}

}  // namespace convoy
