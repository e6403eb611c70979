#include "data/source.h"

#include <fmt/ranges.h>

#include <array>
#include <filesystem>

#include "core/error.h"
#include "data/sources/formats.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

/// Those with the longest signatures come first.
constexpr std::array kFormats{open_npy, open_hdf5, open_lmdb, open_idx, open_hdf5_list};
constexpr std::string_view kFormatNames = "Convoy reads LMDB, IDX, HDF5, lists of HDF5 files, and .npy";

/// The file that holds the data of a database's folder.
fs::path file_in(const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder / "data.mdb", ignored)) return folder / "data.mdb";
  if (fs::exists(folder / "CURRENT", ignored)) {
    throw InputError("{}: LevelDB is not supported; write the data as LMDB", folder.string());
  }
  throw InputError("{}: is a folder with no LMDB database (data.mdb) in it. {}", folder.string(), kFormatNames);
}

}  // namespace

std::unique_ptr<Source> open_source(const std::string& uri, std::span<const std::string> inputs) {
  const fs::path path = local_path(uri);
  std::error_code ignored;
  const InputFile file(fs::is_directory(path, ignored) ? file_in(path) : path);
  if (file.size() == 0) throw InputError("{}: is empty", file.path().string());
  for (const auto open : kFormats) {
    if (std::unique_ptr<Source> source = open(file, inputs)) return source;
  }
  if (file.head(4) == "PK\3\4") {
    throw InputError("{}: is a zip archive, such as .npz; unzip it, and give its arrays as x.npy,y.npy", uri);
  }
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
