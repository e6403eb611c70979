#include "record/host/kernel_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <memory>

namespace convoy {
namespace {

constexpr size_t kPageBytes = 4096;

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n'; }

}  // namespace

KernelFile::KernelFile(const std::filesystem::path& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}

KernelFile::~KernelFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string_view KernelFile::read() {
  size_t size = 0;
  while (descriptor_ >= 0) {
    if (buffer_.size() < size + kPageBytes) buffer_.resize(2 * (size + kPageBytes));
    const ssize_t count = pread(descriptor_, &buffer_[size], buffer_.size() - size, static_cast<off_t>(size));
    if (count > 0) size += count;
    // A table comes in pages of whole lines, so only a piece that leaves room for a line is surely the last.
    if (count < static_cast<ssize_t>(kPageBytes / 2)) break;
  }
  return std::string_view(buffer_).substr(0, size);
}

std::string read_kernel_file(const std::filesystem::path& path) {
  std::string text(KernelFile(path).read());
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  while (const dirent* entry = entries ? readdir(entries.get()) : nullptr) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names);
  return names;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::string_view word_at(std::string_view text, size_t index) {
  size_t begin = 0;
  size_t end = 0;
  for (size_t word = 0; word <= index; ++word) {
    for (begin = end; begin < text.size() && is_space(text[begin]);) ++begin;
    for (end = begin; end < text.size() && !is_space(text[end]);) ++end;
  }
  return text.substr(begin, end - begin);
}

double number_at(std::string_view text, size_t index) {
  const std::string_view word = word_at(text, index);
  double number = kUnknown;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return number;
}

double number_after(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    if (at == 0 || text[at - 1] == '\n') return number_at(text.substr(at + key.size()));
  }
  return kUnknown;
}

}  // namespace convoy
