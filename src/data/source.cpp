#include "data/source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <stdexcept>

#include "core/error.h"
#include "core/words.h"
#include "data/images/image.h"
#include "data/sources/folder_walk.h"
#include "data/sources/formats.h"
#include "data/sources/renumbered.h"
#include "data/sources/shards.h"
#include "storage/files.h"
#include "storage/text.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxListBytes = int64_t{1} << 30;
constexpr std::string_view kFormatNames =
    "Convoy reads folders and lists of images, Parquet, Arrow, TFRecord, tar, SequenceFile, LMDB, HDF5, IDX and .npy";

std::unique_ptr<Source> open_list(const InputFile& file, const Opening& opening) {
  if (!decode_text(file.head(1024))) return nullptr;
  const std::optional<std::string> text = decode_text(read_file(file.path(), kMaxListBytes));
  if (!text) return nullptr;
  std::unique_ptr<Source> images = open_image_list(file.path(), *text, opening);
  return images ? std::move(images) : open_hdf5_list(file.path(), *text, opening);
}

std::unique_ptr<Source> open_one_shard(const InputFile& file, const Opening& opening) {
  return open_shards({file.path()}, opening);
}

std::unique_ptr<Source> open_file(const fs::path& path, const Opening& opening) {
  const InputFile file(path, Use::data);
  if (file.size() == 0) throw InputError("{}: is empty", path.string());
  if (is_image(file.head(8))) return open_loose_files({path}, opening);
  // Those with the longest signatures come first.
  for (const auto open : {open_npy, open_lmdb, open_one_shard, open_idx, open_list}) {
    if (std::unique_ptr<Source> source = open(file, opening)) return source;
  }
  if (file.head(4) == "PK\3\4") {
    throw InputError("{}: is a zip archive, such as .npz; unzip it, and give its arrays as x.npy,y.npy", opening.uri);
  }
  throw InputError("{}: is in no known format, or its start is damaged. {}", path.string(), kFormatNames);
}

std::unique_ptr<Source> open_folder(const fs::path& folder, const Opening& opening) {
  if (is_there(folder / "CURRENT"))
    throw InputError("{}: LevelDB is not supported; write the data as LMDB", folder.string());
  if (is_there(folder / "data.mdb")) return open_file(folder / "data.mdb", opening);
  if (const Paths shards = find_shards(folder, opening); !shards.empty()) return open_shards(shards, opening);
  std::unique_ptr<Source> masked = open_mask_folder(folder, opening);
  return masked ? std::move(masked) : open_image_folder(folder, opening);
}

std::unique_ptr<Source> open_path(const fs::path& path, const Opening& opening) {
  if (is_folder(path)) return open_folder(path, opening);
  if (is_there(path) || !is_pattern(path)) return open_file(path, opening);

  const Paths files = expand_pattern(path);
  if (is_sample_file(files[0], SampleKind::image) || is_sample_file(files[0], SampleKind::array)) {
    return open_loose_files(files, opening);
  }
  if (std::unique_ptr<Source> source = open_shards(files, opening)) return source;
  if (files.size() == 1 && is_there(files[0])) return open_path(files[0], opening);
  throw InputError("{}: matches {} files, such as {:?}, but they are not shards, images or .npy files", opening.uri,
                   files.size(), files[0].string());
}

/// Takes "#image+label" off the end, unless that is part of a file's name.
void take_picks(Opening& opening) {
  const size_t mark = opening.uri.rfind('#');
  if (mark == std::string::npos || mark == 0 || is_there(path_of(opening.uri))) return;
  const std::string path = opening.uri.substr(0, mark);
  if (!is_there(path_of(path)) && !is_pattern(path)) return;
  const std::vector<std::string_view> picks = words_of(std::string_view(opening.uri).substr(mark + 1), "+");
  opening.picks.assign(picks.begin(), picks.end());
  opening.uri = path;
}

Opening opening_for(const std::string& uri, InputNames inputs, const Notify& notify, const SourceOptions& options) {
  return {.uri = uri,
          .inputs = inputs,
          .required = inputs.size() - std::min(options.optional_inputs, inputs.size() - 1),
          .root = options.root,
          .frame = options.frame,
          .notify = notify};
}

}  // namespace

std::string_view Source::read_image(int64_t /*row*/, size_t /*column*/, std::string& /*scratch*/) const {
  throw std::logic_error("this source holds no images");
}

std::unique_ptr<Source> open_source(const std::string& uri, std::span<const std::string> inputs, const Notify& notify,
                                    const SourceOptions& options) {
  Opening opening = opening_for(uri, inputs, notify, options);
  take_picks(opening);
  std::unique_ptr<Source> source = open_path(path_of(opening.uri), opening);
  const auto has_name = [](const Source::Column& column) { return !column.stored_name.empty(); };
  if (!opening.picks.empty() && std::ranges::none_of(source->columns(), has_name) && inputs.size() > 1) {
    throw InputError("{}: its columns have no names to pick by", opening.uri);
  }
  return in_context(uri, [&] { return renumbered(std::move(source), options.classes, options.ignore_label); });
}

std::unique_ptr<Source> open_images_and_masks(const std::string& images, const std::string& masks,
                                              std::span<const std::string> inputs, const Notify& notify) {
  const auto holds_samples = [](const fs::path& folder) {
    if (!is_folder(folder) || is_there(folder / "data.mdb")) return false;
    return find_shards(folder, {.notify = ignore_notice}).empty();
  };
  if (!holds_samples(path_of(images)) || !holds_samples(path_of(masks))) return nullptr;
  return open_mask_folders(path_of(images), path_of(masks), opening_for(images, inputs, notify, {}));
}

InputNames Opening::fill(size_t columns) const {
  if (required <= columns) return inputs.first(std::min(columns, inputs.size()));
  throw InputError("{}: has nothing for input {:?}; give one source for each of {::?}, separated by commas", uri,
                   inputs[columns], inputs);
}

Shape sample_shape(const Shape& array, const std::string& where) {
  if (array.rank() == 0) throw InputError("{}: is a single number, with no axis that counts samples", where);
  Shape sample = array.slice(1);
  if (sample.elements() == 0 || sample.elements() > Source::kMaxSampleValues) {
    throw InputError("{}: has samples of shape {}, but a sample must have 1 to {} values", where, sample,
                     Source::kMaxSampleValues);
  }
  return sample;
}

}  // namespace convoy
