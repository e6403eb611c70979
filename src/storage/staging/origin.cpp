#include "storage/staging/origin.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "core/environment.h"
#include "core/error.h"
#include "storage/descriptor.h"
#include "storage/staging/known_files.h"
#include "storage/staging/stage.h"
#include "storage/uri.h"

namespace convoy::staging {
namespace {

namespace fs = std::filesystem;
using remote::Status;

/// Blocks are not synced, so a crash of the host may leave any bytes in them. They count only within one boot.
std::string key_for(const std::string& name, const Status& status) {
  static const uint64_t boot = remote::hash_of(environment::boot_id());
  const std::string text = fmt::format("{} {} {} {}", boot, status.size, status.version, name);
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Origin in_store(const fs::path& uri, Use use) {
  const Status status = remote_status(uri, use);
  if (status.kind == Status::Kind::absent)
    throw InputError("{}: cannot be read: No such file or directory", uri.string());
  if (status.kind == Status::Kind::folder) throw InputError("{}: is a folder, where a file is needed", uri.string());
  return {status.size, key_for(uri, status), [uri, status](int64_t offset, std::span<char> bytes) {
            const remote::Object file = remote::Object::at(uri);
            file.store->read(file, status, offset, bytes);
          }};
}

Status status_in(const struct stat& found) {
  if (!S_ISREG(found.st_mode)) return {};
  const std::string version = fmt::format("{} {} {}", found.st_ino, found.st_mtim.tv_sec, found.st_mtim.tv_nsec);
  return {Status::Kind::file, found.st_size, remote::hash_of(version)};
}

void read_mounted(const fs::path& path, const Status& expected, int64_t offset, std::span<char> bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::error_code error = file ? std::error_code() : last_error();
  if (error == std::errc::permission_denied) throw InputError("{}: cannot be read: {}", path.string(), error.message());
  if (error == std::errc::no_such_file_or_directory) remote::throw_changed(path);
  const size_t count = file ? file.read(offset, bytes, error) : 0;
  if (error) throw RunError("{}: reading at offset {} failed: {}", path.string(), offset, error.message());
  struct stat found = {};
  if (count < bytes.size() || ::fstat(file.number(), &found) != 0 || status_in(found) != expected) {
    remote::throw_changed(path);
  }
}

std::optional<Origin> on_mount(const fs::path& path) {
  std::optional<Status> status = recall(path);
  if (!status) {
    struct stat found = {};
    if (!is_on_staged_mount(path) || ::stat(path.c_str(), &found) != 0 || !S_ISREG(found.st_mode)) return std::nullopt;
    status = remember(path, status_in(found));
  }
  return Origin{status->size, key_for(fs::absolute(path), *status),
                [path, expected = *status](int64_t offset, std::span<char> bytes) {
                  read_mounted(path, expected, offset, bytes);
                }};
}

}  // namespace

std::optional<Origin> Origin::of(const fs::path& path, Use use) {
  if (is_remote(path)) return in_store(path, use);
  return use == Use::data ? on_mount(path) : std::nullopt;
}

}  // namespace convoy::staging
