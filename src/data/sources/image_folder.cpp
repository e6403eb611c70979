// A folder with one subfolder of images for each class, numbered and ordered as by torchvision's ImageFolder.

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>

#include "core/error.h"
#include "data/images/image.h"
#include "data/sources/formats.h"
#include "data/sources/scratch.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxFileBytes = int64_t{1} << 30;
constexpr int64_t kMaxIndexBytes = int64_t{1} << 30;
constexpr int kMaxDepth = 16;

/// What file managers and archivers leave behind.
bool is_hidden(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini";
}

/// Opening millions of files would take long, so the usual endings are taken at their word until the file is read.
bool holds_image(const fs::directory_entry& file) {
  std::string ending = file.path().extension();
  for (char& c : ending) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (ending == ".jpg" || ending == ".jpeg" || ending == ".png") return true;
  std::error_code ignored;
  return file.is_regular_file(ignored) && is_image(InputFile(file.path()).head(8));
}

/// The names in a folder, sorted by their bytes. Links are followed.
struct Listing {
  explicit Listing(const fs::path& folder) {
    std::error_code error;
    int64_t bytes = 0;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      std::string name = entry->path().filename();
      if (is_hidden(name)) continue;
      bytes += std::ssize(name) + int64_t{sizeof(std::string)};
      if (bytes > kMaxIndexBytes) throw InputError("{}: has too many files to list in 1 GiB", folder.string());
      std::error_code ignored;
      (entry->is_directory(ignored) ? folders : holds_image(*entry) ? images : others).push_back(std::move(name));
    }
    if (error) throw InputError("{}: cannot be listed: {}", folder.string(), error.message());
    for (auto* names : {&folders, &images, &others}) std::ranges::sort(*names);
  }

  std::vector<std::string> folders;
  std::vector<std::string> images;
  std::vector<std::string> others;
};

class ImageFolder final : public Source {
 public:
  ImageFolder(const fs::path& root, InputNames inputs, const Notify& notify)
      : root_(root), descriptor_(::open(root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    const Listing top(root);
    pass_over({}, top.images);
    pass_over({}, top.others);
    std::vector<std::string> empty;
    for (const std::string& name : top.folders) {
      const size_t before = starts_.size();
      add_folder(name, 1);
      if (starts_.size() == before) empty.push_back(name);
      class_ends_.push_back(rows());
    }
    if (starts_.empty()) {
      throw InputError("{}: is a folder with no LMDB database (data.mdb), nor JPEG or PNG images in subfolders{}",
                       root.string(), top.images.empty() ? "" : "; put each image in a subfolder named for its class");
    }
    paths_.shrink_to_fit();
    starts_.shrink_to_fit();

    if (passed_over_ > 0) {
      notify(fmt::format("{}: passed over {} file(s) that are not JPEG or PNG images in a class's folder, such as {:?}",
                         root.string(), passed_over_, first_passed_over_));
    }
    if (!empty.empty()) {
      notify(fmt::format("{}: {} class(es) have no images, such as {:?}", root.string(), empty.size(), empty.front()));
    }
    columns_.push_back({.name = inputs[0], .holds_images = true});
    if (inputs.size() > 1) columns_.push_back({.name = inputs[1], .classes = top.folders});
  }

  int64_t rows() const override { return std::ssize(starts_); }
  const std::vector<Column>& columns() const override { return columns_; }

  void read(int64_t row, std::span<const std::span<float>> values, std::string& /*scratch*/) const override {
    if (values.size() < 2) return;
    values[1][0] = static_cast<float>(std::ranges::upper_bound(class_ends_, row) - class_ends_.begin());
  }

  /// Does without an InputFile, whose path would be allocated.
  std::string_view read_image(int64_t row, size_t column, std::string& scratch) const override {
    const Descriptor file(::openat(descriptor_.number(), path_of(row), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status = {};
    if (!file || ::fstat(file.number(), &status) != 0) {
      const std::error_code error = last_error();
      throw InputError("{}: cannot be read: {}", locate(row, column), error.message());
    }
    if (!S_ISREG(status.st_mode)) throw InputError("{}: is not a regular file", locate(row, column));
    if (status.st_size > kMaxFileBytes) {
      throw InputError("{}: has {} bytes; the limit is {}", locate(row, column), status.st_size, kMaxFileBytes);
    }
    std::error_code error;
    const size_t count = file.read(0, room_in(scratch, status.st_size), error);
    if (error) throw RunError("{}: reading failed: {}", locate(row, column), error.message());
    return std::string_view(scratch).substr(0, count);
  }

  std::string locate(int64_t row, size_t /*column*/) const override { return root_ / path_of(row); }

  int64_t resident_bytes() const override { return std::ssize(paths_) + rows() * int64_t{sizeof(uint32_t)}; }

 private:
  const char* path_of(int64_t row) const { return &paths_[starts_[row]]; }

  void add_folder(const fs::path& folder, int depth) {  // NOLINT(misc-no-recursion)
    if (depth > kMaxDepth) {
      throw InputError("{}: folders nest more than {} deep; is there a loop of links?", (root_ / folder).string(),
                       kMaxDepth);
    }
    const Listing listing(root_ / folder);
    for (const std::string& name : listing.images) {
      starts_.push_back(paths_.size());
      paths_.append(folder.native()).append("/").append(name).push_back('\0');
      if (resident_bytes() > kMaxIndexBytes) {
        throw InputError("{}: has too many images to index in 1 GiB; write them as LMDB", root_.string());
      }
    }
    pass_over(folder, listing.others);
    for (const std::string& name : listing.folders) add_folder(folder / name, depth + 1);
  }

  void pass_over(const fs::path& folder, std::span<const std::string> names) {
    if (passed_over_ == 0 && !names.empty()) first_passed_over_ = folder / names.front();
    passed_over_ += std::ssize(names);
  }

  fs::path root_;
  Descriptor descriptor_;
  std::string paths_;                ///< From the root, each with a null at its end.
  std::vector<uint32_t> starts_;     ///< Of each row's path.
  std::vector<int64_t> class_ends_;  ///< The row after each class's last.
  std::vector<Column> columns_;
  int64_t passed_over_ = 0;
  std::string first_passed_over_;
};

}  // namespace

std::unique_ptr<Source> open_image_folder(const fs::path& folder, InputNames inputs, const Notify& notify) {
  expect_columns(2, inputs, folder);
  return std::make_unique<ImageFolder>(folder, inputs, notify);
}

}  // namespace convoy
