#include "storage/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "core/error.h"

namespace convoy {

ScratchFile::ScratchFile() {
  const char* chosen = std::getenv("TMPDIR");
  folder_ = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string name = folder_ / "convoy-XXXXXX";
  descriptor_ = Descriptor(::mkostemp(name.data(), O_CLOEXEC));
  if (!descriptor_) expect_success(last_error());
  ::unlink(name.c_str());
}

void ScratchFile::expect_success(std::error_code error) const {
  if (!error) return;
  throw RunError("a scratch file in {} failed: {}; set TMPDIR to a local folder with room", folder_.string(),
                 error.message());
}

void ScratchFile::write(int64_t offset, std::string_view bytes) { expect_success(descriptor_.write(offset, bytes)); }

void ScratchFile::read(int64_t offset, std::span<char> bytes) const {
  std::error_code error;
  if (descriptor_.read(offset, bytes, error) < bytes.size() && !error) error = make_error_code(std::errc::io_error);
  expect_success(error);
}

}  // namespace convoy
