#include "storage/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/error.h"
#include "storage/staging/far_file.h"

namespace convoy {

InputFile::InputFile(std::filesystem::path path, Use use) : path_(std::move(path)), far_(FarFile::open(path_, use)) {
  if (far_) {
    size_ = far_->size();
    return;
  }
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  descriptor_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status = {};
  if (!descriptor_ || ::fstat(descriptor_.number(), &status) != 0) {
    const std::error_code error = last_error();
    throw InputError("{}: cannot be read: {}", path_.string(), error.message());
  }
  if (S_ISDIR(status.st_mode)) throw InputError("{}: is a folder, where a file is needed", path_.string());
  if (!S_ISREG(status.st_mode)) throw InputError("{}: is a pipe or a device, where a file is needed", path_.string());
  size_ = status.st_size;
}

void InputFile::expect_within(int64_t offset, int64_t count) const {
  if (offset < 0 || count < 0 || count > size_ - offset) {
    throw InputError("{}: is cut short: it has {} bytes, but {} are needed at offset {}", path_.string(), size_, count,
                     offset);
  }
}

void InputFile::read(int64_t offset, std::span<char> bytes) const {
  expect_within(offset, std::ssize(bytes));
  if (far_) return far_->read(offset, bytes);
  std::error_code error;
  const size_t count = descriptor_.read(offset, bytes, error);
  if (error) throw RunError("{}: reading at offset {} failed: {}", path_.string(), offset, error.message());
  if (count < bytes.size()) throw InputError("{}: was cut short while it was being read", path_.string());
}

std::string InputFile::read(int64_t offset, int64_t count) const {
  expect_within(offset, count);
  std::string bytes(count, '\0');
  read(offset, bytes);
  return bytes;
}

std::string InputFile::head(int64_t count) const { return read(0, std::min(count, size_)); }

void InputFile::for_each_piece(const std::function<void(int64_t offset, std::string_view bytes)>& visit) const {
  constexpr int64_t kPieceBytes = 4 << 20;
  for (int64_t offset = 0; offset < size_; offset += kPieceBytes) {
    visit(offset, read(offset, std::min(kPieceBytes, size_ - offset)));
  }
}

std::string read_file(const std::filesystem::path& path, int64_t max_bytes) {
  const InputFile file(path);
  if (file.size() > max_bytes) {
    throw InputError("{}: has {} bytes, but the limit for such a file is {}", path.string(), file.size(), max_bytes);
  }
  return file.read(0, file.size());
}

}  // namespace convoy
