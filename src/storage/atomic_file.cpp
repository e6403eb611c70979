#include "storage/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <random>
#include <string>
#include <utility>

#include "core/error.h"
#include "storage/remote/store.h"
#include "storage/scratch_file.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

// A temporary file is NAME.convoy-XXXXXXXX. The digits are random, since process ids repeat across hosts.
constexpr std::string_view kMark = ".convoy-";
constexpr size_t kDigits = 8;

Descriptor create(const fs::path& path) {
  return Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

/// Some file systems cannot sync at all, and say EINVAL.
std::error_code sync(const Descriptor& descriptor) {
  return ::fsync(descriptor.number()) == 0 || errno == EINVAL ? std::error_code() : last_error();
}

/// Makes the file's entry in its folder durable, where the folder may be read.
std::error_code sync_entry(const fs::path& path) {
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const Descriptor descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return descriptor ? sync(descriptor) : std::error_code();
}

void upload(const Descriptor& spool, int64_t size, const fs::path& uri) {
  const auto read = [&](int64_t offset, std::span<char> bytes) {
    std::error_code error;
    if (spool.read(offset, bytes, error) < bytes.size()) throw RunError("its local copy failed: {}", error.message());
  };
  const remote::Object file = remote::Object::at(uri);
  file.store->write(file, {size, read}, remote::IfExists::replace);
}

/// In S3 there is no folder to be left behind, and permissions go by the prefix.
void probe_remote(const fs::path& folder) {
  for (const fs::path& nearest : folders_above(folder / "probe")) {
    const remote::Object place = remote::Object::at(nearest);
    const remote::Status::Kind kind = place.status().kind;
    if (kind == remote::Status::Kind::file) {
      throw InputError("{}: cannot be written to: {} is not a folder", folder.string(), nearest.string());
    }
    if (kind == remote::Status::Kind::absent && place.store->has_folders()) continue;
    remote::Object probe = remote::Object::at(temporary_for(nearest / "probe"));
    probe.uri = folder.string() + ": cannot be written to";
    probe.store->write(probe, remote::content_of("x"), remote::IfExists::replace);
    return probe.remove();
  }
}

}  // namespace

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  if (!is_remote(path_)) temporary_ = temporary_for(path_);
  descriptor_ = temporary_.empty() ? create_nameless_file() : create(temporary_);
  if (!descriptor_) expect_success(last_error());
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::expect_success(std::error_code error) const {
  if (!error) return;
  const std::string where = is_remote(path_) ? " to " + scratch_folder().string() + ", where it waits" : "";
  throw RunError("{}: cannot be written{}: {}", path_.string(), where, error.message());
}

void AtomicFile::append(std::string_view bytes) {
  overwrite(size_, bytes);
  size_ += std::ssize(bytes);
}

void AtomicFile::overwrite(int64_t offset, std::string_view bytes) { expect_success(descriptor_.write(offset, bytes)); }

void AtomicFile::commit() {
  if (is_remote(path_)) return upload(std::exchange(descriptor_, Descriptor()), size_, path_);
  expect_success(sync(descriptor_));
  descriptor_ = Descriptor();
  if (::rename(temporary_.c_str(), path_.c_str()) != 0) expect_success(last_error());
  temporary_.clear();
  expect_success(sync_entry(path_));
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.append(bytes);
  file.commit();
}

void sync_file(const fs::path& path) {
  const Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::error_code error = descriptor ? sync(descriptor) : std::error_code();
  if (error) throw RunError("{}: cannot be written: {}", path.string(), error.message());
}

fs::path temporary_for(fs::path path) {
  return path += fmt::format("{}{:0{}x}", kMark, std::random_device()(), kDigits);
}

std::optional<fs::path> destination_of_temporary(const fs::path& path) {
  const std::string extension = path.extension();
  const bool matches = extension.size() == kMark.size() + kDigits && extension.starts_with(kMark) &&
                       extension.find_first_not_of("0123456789abcdef", kMark.size()) == std::string::npos;
  if (!matches) return std::nullopt;
  const std::string name = path.stem();
  return fs::path(path).replace_filename(name.substr(name.starts_with('.') ? 1 : 0));  // In HDFS it is hidden.
}

void probe_writable(const fs::path& folder) {
  if (is_remote(folder)) return probe_remote(folder);
  std::error_code error;
  fs::path nearest = folder;
  while (nearest.has_relative_path() && !fs::exists(fs::symlink_status(nearest, error)))
    nearest = nearest.parent_path();
  if (nearest.empty()) nearest = ".";
  if (!fs::is_directory(nearest, error)) {
    throw InputError("{}: cannot be written to: {} is not a folder", folder.string(), nearest.string());
  }

  const fs::path probe = temporary_for(nearest / "probe");
  if (const Descriptor descriptor = create(probe)) {
    error = descriptor.write(0, std::string(4096, 'x'));
    if (!error) error = sync(descriptor);
    ::unlink(probe.c_str());
  } else {
    error = last_error();
  }
  if (error) throw InputError("{}: cannot be written to: {}", folder.string(), error.message());
}

void create_folder(const fs::path& folder) {
  if (is_remote(folder)) return;  // It comes with its first file.
  std::error_code error;
  if (fs::create_directories(folder, error)) error = sync_entry(folder);
  if (error) throw RunError("{}: cannot be created: {}", folder.string(), error.message());
}

}  // namespace convoy
