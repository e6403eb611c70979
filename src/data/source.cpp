#include "data/source.h"

#include <fmt/ranges.h>

#include <array>
#include <filesystem>
#include <stdexcept>

#include "core/error.h"
#include "data/images/image.h"
#include "data/sources/formats.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

/// Those with the longest signatures come first.
constexpr std::array kFormats{open_npy, open_hdf5, open_lmdb, open_idx, open_hdf5_list};
constexpr std::string_view kFormatNames =
    "Convoy reads LMDB, IDX, HDF5, lists of HDF5 files, .npy, and folders of images";

}  // namespace

std::string_view Source::read_image(int64_t /*row*/, size_t /*column*/, std::string& /*scratch*/) const {
  throw std::logic_error("this source holds no images");
}

std::unique_ptr<Source> open_source(const std::string& uri, std::span<const std::string> inputs, const Notify& notify,
                                    const SourceOptions& /*options*/) {
  fs::path path = local_path(uri);
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    if (fs::is_regular_file(path / "CURRENT", ignored)) {
      throw InputError("{}: LevelDB is not supported; write the data as LMDB", path.string());
    }
    if (!fs::exists(path / "data.mdb", ignored)) return open_image_folder(path, inputs, notify);
    path /= "data.mdb";
  }
  const InputFile file(path);
  if (file.size() == 0) throw InputError("{}: is empty", file.path().string());
  for (const auto open : kFormats) {
    if (std::unique_ptr<Source> source = open(file, inputs)) return source;
  }
  if (file.head(4) == "PK\3\4") {
    throw InputError("{}: is a zip archive, such as .npz; unzip it, and give its arrays as x.npy,y.npy", uri);
  }
  if (is_image(file.head(8))) throw InputError("{}: is one image; give a folder with a subfolder for each class", uri);
  throw InputError("{}: is in no known format, or its start is damaged. {}", file.path().string(), kFormatNames);
}

void expect_columns(size_t columns, InputNames inputs, const fs::path& path) {
  if (inputs.size() <= columns) return;
  throw InputError("{}: has nothing for input {:?}; give one source for each of {::?}, separated by commas",
                   path.string(), inputs[columns], inputs);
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
