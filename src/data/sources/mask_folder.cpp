// A folder of images or volumes, and a folder of their masks under the same names.

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/words.h"
#include "data/sources/file_source.h"
#include "data/sources/folder_walk.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr auto kImageFolders =
    std::to_array<std::string_view>({"images", "image", "imgs", "img", "volumes", "jpegimages", "imagestr"});
constexpr auto kMaskFolders = std::to_array<std::string_view>(
    {"masks", "mask", "segmentationclass", "segmentations", "labels", "label", "labelstr", "annotations"});
constexpr auto kMaskSuffixes =
    std::to_array<std::string_view>({"", "_mask", "-mask", "_seg", "_segmentation", "_label", "_gt"});

std::optional<std::string> find_folder(const Listing& listing, std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(listing.folders, name, lower_case);
    if (found != listing.folders.end()) return *found;
  }
  return std::nullopt;
}

std::string_view without_ending(std::string_view path) {
  const size_t dot = path.rfind('.');
  return dot != std::string_view::npos && path.find('/', dot) == std::string_view::npos ? path.substr(0, dot) : path;
}

/// The mask of each image, in the images' order.
StringTable match_masks(const fs::path& folder, const StringTable& images, const Opening& opening) {
  SampleTree tree(folder);
  const auto stem = [&](uint32_t mask) { return without_ending(tree.paths[mask]); };
  std::vector<uint32_t> by_stem(tree.paths.size());
  std::iota(by_stem.begin(), by_stem.end(), 0);
  std::ranges::sort(by_stem, {}, stem);

  StringTable masks;
  std::vector<bool> used(by_stem.size());
  for (int64_t row = 0; row < images.size(); ++row) {
    std::span<const uint32_t> found;
    for (const std::string_view suffix : kMaskSuffixes) {
      const std::string wanted = std::string(without_ending(images[row])).append(suffix);
      if (found.empty()) found = std::ranges::equal_range(by_stem, std::string_view(wanted), {}, stem);
    }
    if (found.size() != 1) {
      throw InputError("{}: has {} masks for {:?}; each image needs one, of the same name but for its ending",
                       folder.string(), found.size(), images[row]);
    }
    masks.add(tree.paths[found[0]]);
    used[found[0]] = true;
  }
  for (int64_t mask = 0; mask < tree.paths.size(); ++mask) {
    if (!used[mask]) tree.others.add(tree.paths[mask]);
  }
  tree.others.tell(opening, "file(s) among the masks that belong to no image");
  return masks;
}

}  // namespace

std::unique_ptr<Source> open_mask_folders(const fs::path& images, const fs::path& masks, const Opening& opening) {
  const InputNames inputs = opening.fill(2);
  SampleTree tree(images);
  if (tree.paths.size() == 0) throw InputError("{}: has no JPEG or PNG images, or .npy files", images.string());
  tree.others.tell(opening, "file(s) that are not samples");
  StringTable matched = inputs.size() == 2 ? match_masks(masks, tree.paths, opening) : StringTable();

  auto source = std::make_unique<FileSource>("image and mask folders");
  source->add_files(images, std::move(tree.paths), inputs[0]);
  if (inputs.size() == 2) source->add_files(masks, std::move(matched), inputs[1]);
  return source;
}

std::unique_ptr<Source> open_mask_folder(const fs::path& folder, const Opening& opening) {
  const Listing listing(folder);
  const std::optional<std::string> images = find_folder(listing, kImageFolders);
  const std::optional<std::string> masks = find_folder(listing, kMaskFolders);
  return images && masks ? open_mask_folders(folder / *images, folder / *masks, opening) : nullptr;
}

}  // namespace convoy
