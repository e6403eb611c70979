#include "data/sources/gzip.h"

#include <zlib.h>

#include <algorithm>
#include <new>

#include "core/error.h"

namespace convoy {
namespace {

constexpr std::string_view kSignature = "\x1f\x8b";
constexpr int64_t kPieceBytes = 1 << 16;
constexpr int kGzipOnly = 16 + MAX_WBITS;

bool member_starts_at(const InputFile& file, int64_t offset) {
  return file.size() - offset >= std::ssize(kSignature) && file.read(offset, std::ssize(kSignature)) == kSignature;
}

void destroy(z_stream* stream) {
  inflateEnd(stream);
  delete stream;
}

}  // namespace

bool is_gzip(const InputFile& file) { return member_starts_at(file, 0); }

GzipReader::GzipReader(const InputFile& file) : file_(file), stream_(new z_stream{}, destroy) {
  if (inflateInit2(stream_.get(), kGzipOnly) != Z_OK) throw std::bad_alloc();
}

void GzipReader::refill() {
  if (offset_ == file_.size())
    throw InputError("{}: is cut short, in the middle of its gzip stream", file_.path().string());
  packed_ = file_.read(offset_, std::min(kPieceBytes, file_.size() - offset_));
  offset_ += std::ssize(packed_);
  stream_->next_in = reinterpret_cast<Bytef*>(packed_.data());
  stream_->avail_in = packed_.size();
}

std::string GzipReader::read(int64_t count) {
  std::string bytes;
  bytes.reserve(count);  // Touched only as content comes, since `count` may be a damaged header's.
  while (std::ssize(bytes) < count && !ended_) {
    if (stream_->avail_in == 0) refill();
    const int64_t done = std::ssize(bytes);
    bytes.resize(std::min(count, done + kPieceBytes));
    stream_->next_out = reinterpret_cast<Bytef*>(&bytes[done]);
    stream_->avail_out = bytes.size() - done;
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    bytes.resize(bytes.size() - stream_->avail_out);

    if (status == Z_STREAM_END) {
      ended_ = !member_starts_at(file_, offset_ - stream_->avail_in);
      inflateReset(stream_.get());
    } else if (status != Z_OK) {
      throw InputError("{}: its gzip stream is damaged: {}", file_.path().string(),
                       stream_->msg != nullptr ? stream_->msg : zError(status));
    }
  }
  return bytes;
}

}  // namespace convoy
