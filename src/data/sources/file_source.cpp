#include "data/sources/file_source.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "data/sources/cell.h"
#include "data/sources/scratch.h"

namespace convoy {

/// Does without an InputFile, whose path would be allocated.
std::string_view FileSource::Files::read(int64_t row, std::string& scratch) const {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a null follows it.
  const Descriptor file(::openat(descriptor.number(), path(row).data(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status = {};
  if (!file || ::fstat(file.number(), &status) != 0) throw InputError("cannot be read: {}", last_error().message());
  if (!S_ISREG(status.st_mode)) throw InputError("is not a regular file");
  if (status.st_size > kMaxRecordBytes)
    throw InputError("has {} bytes; the limit is {}", status.st_size, kMaxRecordBytes);
  std::error_code error;
  const size_t count = file.read(0, room_in(scratch, status.st_size), error);
  if (error) throw RunError("{}: reading failed: {}", (root / path(row)).string(), error.message());
  return std::string_view(scratch).substr(0, count);
}

void FileSource::add_files(const std::filesystem::path& root, StringTable paths, const std::string& input,
                           int64_t skipped) {
  Descriptor descriptor(::open(root.empty() ? "." : root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  files_.push_back({root, std::move(descriptor), std::move(paths), skipped});
  columns_.push_back(probe(files_.size() - 1, input));
}

Source::Column FileSource::probe(size_t column, const std::string& input) const {
  std::string scratch;
  std::string first_error;
  for (int64_t row = 0; row < std::min(rows(), kProbedRows); ++row) {
    try {
      return column_like(cell_of_file(files_[column].read(row, scratch)), input);
    } catch (const InputError& error) {
      if (row == 0) first_error = error.what();
    }
  }
  throw InputError("{}: {}", locate(0, column), first_error);
}

void FileSource::read(int64_t row, std::span<const std::span<float>> values, std::string& scratch) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].holds_images || values[i].empty()) continue;
    try {
      if (i < files_.size()) {
        decode_numbers(cell_of_file(files_[i].read(row, scratch)), columns_[i], values[i]);
      } else {
        read_label(row, values[i]);
      }
    } catch (const InputError& error) {
      throw InputError("{}: {}", locate(row, i), error.what());
    }
  }
}

std::string_view FileSource::read_image(int64_t row, size_t column, std::string& scratch) const {
  try {
    return files_[column].read(row, scratch);
  } catch (const InputError& error) {
    throw InputError("{}: {}", locate(row, column), error.what());
  }
}

std::string FileSource::locate(int64_t row, size_t column) const {
  const Files& files = files_[column < files_.size() ? column : 0];
  return files.root / files.path(row);
}

int64_t FileSource::resident_bytes() const {
  int64_t bytes = 0;
  for (const Files& files : files_) bytes += files.paths.resident_bytes();
  return bytes;
}

}  // namespace convoy
