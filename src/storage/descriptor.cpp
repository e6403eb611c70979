#include "storage/descriptor.h"

#include <unistd.h>

#include <cerrno>

namespace convoy {

std::error_code last_error() { return {errno, std::generic_category()}; }

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

size_t Descriptor::read(int64_t offset, std::span<char> bytes, std::error_code& error) const {
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = ::pread(number_, &bytes[done], bytes.size() - done, offset + static_cast<int64_t>(done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) error = last_error();
    if (count <= 0) break;
    done += count;
  }
  return done;
}

std::error_code Descriptor::write(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(number_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return last_error();
    bytes.remove_prefix(count);
    offset += count;
  }
  return {};
}

}  // namespace convoy
