// A folder with one subfolder of samples for each class, numbered and ordered as by torchvision's ImageFolder. Where no
// labels are needed, any tree of samples.

#include <algorithm>

#include "core/words.h"
#include "data/sources/cell.h"
#include "data/sources/file_source.h"
#include "data/sources/folder_walk.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

std::string_view format_of(SampleKind kind) { return kind == SampleKind::image ? "image folder" : ".npy folder"; }

class ClassFolders final : public FileSource {
 public:
  ClassFolders(const fs::path& root, SampleTree tree, const Opening& opening)
      : FileSource(format_of(tree.kind)), starts_(std::move(tree.starts)) {
    for (int64_t loose = 0; loose < starts_.front(); ++loose) tree.others.add(tree.paths[loose]);
    tree.others.tell(opening, "file(s) that are not samples in a class's folder");
    PassedOver empty;
    for (size_t i = 0; i < tree.folders.size(); ++i) {
      if (starts_[i] == starts_[i + 1]) empty.add(tree.folders[i]);
    }
    if (empty.count > 0) {
      opening.notify(
          fmt::format("{}: {} class(es) have no images, such as {:?}", opening.uri, empty.count, empty.first));
    }
    add_files(root, std::move(tree.paths), opening.inputs[0], starts_.front());
    add_labels({.name = opening.inputs[1], .classes = std::move(tree.folders), .type = kWholeNumbers});
  }

 private:
  void read_label(int64_t row, std::span<float> values) const override {
    values[0] = static_cast<float>(std::ranges::upper_bound(starts_, starts_.front() + row) - starts_.begin() - 1);
  }

  std::vector<int64_t> starts_;
};

/// Only whole names count, since "bullet_train" and "test_tube" are classes.
void expect_no_splits(const fs::path& root, std::span<const std::string> folders) {
  const auto find = [&](const auto& names) {
    return std::ranges::find_if(folders, [&](const std::string& name) { return is_among(lower_case(name), names); });
  };
  const auto training = find(kTrainingSplits);
  const auto held_out = find(kHeldOutSplits);
  if (training == folders.end() || held_out == folders.end()) return;
  throw InputError("{}: holds the splits {:?} and {:?}, not classes; give one, as in --data {} --val {}", root.string(),
                   *training, *held_out, (root / *training).string(), (root / *held_out).string());
}

}  // namespace

std::unique_ptr<Source> open_image_folder(const fs::path& folder, const Opening& opening) {
  const InputNames inputs = opening.fill(2);
  SampleTree tree(folder);
  const bool has_classes = tree.paths.size() > tree.starts.front();
  if (has_classes && inputs.size() == 2) {
    expect_no_splits(folder, tree.folders);
    return std::make_unique<ClassFolders>(folder, std::move(tree), opening);
  }

  if (tree.paths.size() == 0) {
    throw InputError("{}: is a folder with no LMDB database (data.mdb), shards, JPEG or PNG images, or .npy files",
                     folder.string());
  }
  if (opening.required > 1) {
    throw InputError(
        "{}: has no labels for input {:?}; put each image in a subfolder named for its class, or give a list",
        folder.string(), inputs[1]);
  }
  tree.others.tell(opening, "file(s) that are not samples");
  auto source = std::make_unique<FileSource>(format_of(tree.kind));
  source->add_files(folder, std::move(tree.paths), inputs[0]);
  return source;
}

std::unique_ptr<Source> open_loose_files(const Paths& files, const Opening& opening) {
  if (opening.required > 1) {
    throw InputError("{}: is {} with no label for input {:?}; give a folder with a subfolder for each class, or a list",
                     opening.uri, files.size() == 1 ? "one image," : "a set of files", opening.inputs[1]);
  }
  StringTable paths;
  for (const fs::path& file : files) paths.add(file.native());
  auto source = std::make_unique<FileSource>("files");
  source->add_files({}, std::move(paths), opening.inputs[0]);
  return source;
}

}  // namespace convoy
