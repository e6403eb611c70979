#include "data/sources/file_source.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "data/sources/cell.h"
#include "data/sources/scratch.h"
#include "storage/input_file.h"
#include "storage/staging/far_file.h"
#include "storage/uri.h"

namespace convoy {
namespace {

void expect_small(int64_t size) {
  if (size > kMaxRecordBytes) throw InputError("has {} bytes; the limit is {}", size, kMaxRecordBytes);
}

/// Its callers name the file.
std::string_view read_far(const std::filesystem::path& path, std::string& scratch) try {
  const InputFile file(path, Use::data);
  expect_small(file.size());
  file.read(0, room_in(scratch, file.size()));
  return std::string_view(scratch).substr(0, file.size());
} catch (const InputError& error) {
  const std::string_view message = error.what();
  throw InputError("{}", message.substr(message.starts_with(path.native() + ": ") ? path.native().size() + 2 : 0));
}

}  // namespace

/// A local file does without an InputFile, whose path would be allocated.
std::string_view FileSource::Files::read(int64_t row, std::string& scratch) const {
  if (are_far) return read_far(path_from(root, path(row)), scratch);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a null follows it.
  const Descriptor file(::openat(descriptor.number(), path(row).data(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status = {};
  if (!file || ::fstat(file.number(), &status) != 0) throw InputError("cannot be read: {}", last_error().message());
  if (!S_ISREG(status.st_mode)) throw InputError("is not a regular file");
  expect_small(status.st_size);
  std::error_code error;
  const size_t count = file.read(0, room_in(scratch, status.st_size), error);
  if (error) throw RunError("{}: reading failed: {}", (root / path(row)).string(), error.message());
  return std::string_view(scratch).substr(0, count);
}

void FileSource::add_files(const std::filesystem::path& root, StringTable paths, const std::string& input,
                           int64_t skipped) {
  Descriptor descriptor(::open(root.empty() ? "." : root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  // A list may name its files in full, and then they need not lie in the root.
  const bool are_far = is_far(root) || (paths.size() > skipped && is_far(path_from(root, paths[skipped])));
  files_.push_back(std::make_shared<Files>(Files{root, std::move(descriptor), std::move(paths), skipped, are_far}));
  columns_.push_back(probe(files_.size() - 1, input));
}

Source::Column FileSource::probe(size_t column, const std::string& input) const {
  std::string scratch;
  const auto column_at = [&](int64_t row) {
    return column_like(cell_of_file(files_[column]->read(row, scratch)), input);
  };
  return in_row(*this, 0, column, [&] { return first_sound_row(std::min(rows(), kProbedRows), column_at); });
}

void FileSource::read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].holds_images || values[i].empty()) continue;
    in_row(*this, row, i, [&] {
      if (i < files_.size()) {
        decode_numbers(cell_of_file(files_[i]->read(row, scratch)), columns_[i], values[i]);
      } else {
        read_label(row, values[i]);
      }
    });
  }
}

std::string_view FileSource::read_image(int64_t row, size_t column, std::string& scratch) const {
  return in_row(*this, row, column, [&] { return files_[column]->read(row, scratch); });
}

std::string FileSource::locate(int64_t row, size_t column) const {
  const Files& files = *files_[column < files_.size() ? column : 0];
  return path_from(files.root, files.path(row));
}

int64_t FileSource::resident_bytes() const {
  int64_t bytes = 0;
  for (const auto& files : files_) bytes += files->paths.resident_bytes();
  return bytes;
}

void FileSource::expect(const Access& access) const {
  std::call_once(staging_, [&] {
    for (const auto& files : files_) {
      if (!files->are_far) continue;
      stage_ahead(rows(), [files, share = access.share](int64_t row) {
        return share.empty() || share[row] ? path_from(files->root, files->path(row)) : std::filesystem::path();
      });
    }
  });
}

}  // namespace convoy
