#include "storage/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "core/environment.h"
#include "core/error.h"

namespace convoy {
namespace {

void expect_success(std::error_code error) {
  if (!error) return;
  throw RunError("a scratch file in {} failed: {}; set TMPDIR to a local folder with room", scratch_folder().string(),
                 error.message());
}

}  // namespace

std::filesystem::path scratch_folder() {
  const std::string chosen = environment::variable("TMPDIR");
  return chosen.empty() ? "/tmp" : chosen;
}

Descriptor create_nameless_file() {
  std::string name = scratch_folder() / "convoy-XXXXXX";
  Descriptor descriptor(::mkostemp(name.data(), O_CLOEXEC));
  if (!descriptor) expect_success(last_error());
  ::unlink(name.c_str());
  return descriptor;
}

ScratchFile::ScratchFile() : descriptor_(create_nameless_file()) {}

void ScratchFile::write(int64_t offset, std::string_view bytes) { expect_success(descriptor_.write(offset, bytes)); }

void ScratchFile::read(int64_t offset, std::span<char> bytes) const {
  std::error_code error;
  if (descriptor_.read(offset, bytes, error) < bytes.size() && !error) error = make_error_code(std::errc::io_error);
  expect_success(error);
}

}  // namespace convoy
