#include "data/sources/hdf5_file.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/error.h"
#include "data/sources/hdf5_driver.h"
#include "data/sources/hdf5_library.h"

namespace convoy {
namespace {

using hdf5::checked;
using hdf5::enter_library;
using hdf5::extents_of;
using hdf5::Handle;

/// None for a type that only the library can convert: an enumeration, a long double, an integer of 12 bits.
std::optional<NumberType> plain_type(hid_t type) {
  using enum NumberType::Kind;
  const auto is_among = [&](std::initializer_list<hid_t> types) {
    return std::ranges::any_of(types, [&](hid_t other) { return H5Tequal(type, other) > 0; });
  };
  const auto as = [&](NumberType::Kind kind) {
    return NumberType{kind, static_cast<int64_t>(H5Tget_size(type)),
                      H5Tget_order(type) == H5T_ORDER_BE ? std::endian::big : std::endian::little};
  };
  if (is_among({H5T_IEEE_F32LE, H5T_IEEE_F32BE, H5T_IEEE_F64LE, H5T_IEEE_F64BE})) return as(real);
#ifdef H5T_IEEE_F16LE
  if (is_among({H5T_IEEE_F16LE, H5T_IEEE_F16BE})) return as(real);
#endif
  if (H5Tget_class(type) != H5T_INTEGER || H5Tget_precision(type) != 8 * H5Tget_size(type)) return std::nullopt;
  const NumberType integer = as(H5Tget_sign(type) == H5T_SGN_NONE ? unsigned_integer : signed_integer);
  return integer.is_valid() ? std::optional(integer) : std::nullopt;
}

/// The library would only say that it found no plug-in.
void expect_known_filters(hid_t properties) {
  for (int i = 0; i < H5Pget_nfilters(properties); ++i) {
    std::string name(64, '\0');
    const H5Z_filter_t filter =
        checked(H5Pget_filter2(properties, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr));
    if (H5Zfilter_avail(filter) <= 0) {
      throw InputError(
          "is compressed with filter {} ({}), which is not installed; write it with gzip, or set HDF5_PLUGIN_PATH",
          filter, name.c_str());
    }
  }
}

}  // namespace

struct Hdf5File::State {
  std::string path;
  Handle file;
  std::map<std::string, Handle> datasets;

  hid_t dataset(const std::string& name) {
    if (!datasets.contains(name)) datasets.emplace(name, H5Dopen2(*file, name.c_str(), H5P_DEFAULT));
    return *datasets.at(name);
  }

  /// Calls `body` with a dataset, inside the library.
  auto with_dataset(const std::string& name, auto&& body) {
    const auto lock = enter_library();
    return in_context(fmt::format("{}: dataset {:?}", path, name), [&] { return body(dataset(name)); });
  }
};

bool Hdf5File::recognizes(const InputFile& file) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  // A block of the user's may come first, as in MATLAB's files.
  for (int64_t offset = 0; offset + std::ssize(kSignature) <= file.size();
       offset = std::max<int64_t>(512, 2 * offset)) {
    if (file.read(offset, std::ssize(kSignature)) == kSignature) return true;
  }
  return false;
}

Hdf5File::Hdf5File(const std::filesystem::path& path) {
  const auto lock = enter_library();
  const Handle access = hdf5::access_for(path, Use::data);
  in_context(path.string(), [&] {
    checked(H5Pset_cache(*access, 0, 0, 0, 0));  // Shuffled reads never come back to a chunk in time.
    state_ = std::make_unique<State>(State{path, Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, *access))});
  });
}

Hdf5File::~Hdf5File() {
  const auto lock = enter_library();
  state_.reset();
}

bool Hdf5File::has(const std::string& name) const {
  const auto lock = enter_library();
  const hid_t dataset = H5Dopen2(*state_->file, name.c_str(), H5P_DEFAULT);
  if (dataset >= 0) H5Dclose(dataset);
  if (hdf5::driver_failure()) checked(dataset);
  return dataset >= 0;
}

std::vector<std::string> Hdf5File::names() const {
  std::vector<std::string> names;
  {
    const auto lock = enter_library();
    const auto add = [](hid_t /*group*/, const char* name, const H5L_info2_t* /*link*/, void* list) -> herr_t {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return 0;
    };
    in_context(state_->path,
               [&] { checked(H5Literate2(*state_->file, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names)); });
  }
  std::erase_if(names, [&](const std::string& name) { return !has(name); });
  return names;
}

Hdf5File::Array Hdf5File::describe(const std::string& name) const {
  return state_->with_dataset(name, [&](hid_t dataset) {
    const Handle type(H5Dget_type(dataset));
    const H5T_class_t kind = H5Tget_class(*type);
    if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM) throw InputError("does not hold plain numbers");
    const std::optional<NumberType> plain = plain_type(*type);
    const std::vector<hsize_t> dims = extents_of(*Handle(H5Dget_space(dataset)));
    Array array{.name = name,
                .shape = Shape(std::vector<int64_t>(dims.begin(), dims.end())),
                .type = plain.value_or(NumberType{})};

    const Handle properties(H5Dget_create_plist(dataset));
    expect_known_filters(*properties);
    if (H5Pget_layout(*properties) == H5D_CHUNKED) {
      std::vector<hsize_t> chunk(H5S_MAX_RANK);
      chunk.resize(checked(H5Pget_chunk(*properties, H5S_MAX_RANK, chunk.data())));
      const bool whole_rows =
          chunk.size() == dims.size() && !dims.empty() && std::equal(chunk.begin() + 1, chunk.end(), dims.begin() + 1);
      if (H5Pget_nfilters(*properties) > 0 || !whole_rows) array.chunk_rows = static_cast<int64_t>(chunk.at(0));
    }

    // A dataset behind an external link lies in another file, and one that was never written lies nowhere.
    const Handle owner(H5Iget_file_id(dataset));
    const haddr_t offset = H5Dget_offset(dataset);
    const bool written = std::cmp_equal(H5Dget_storage_size(dataset), array.shape.elements() * array.type.bytes);
    if (plain && written && offset != HADDR_UNDEF && *owner == *state_->file)
      array.offset = static_cast<int64_t>(offset);
    return array;
  });
}

void Hdf5File::read(const std::string& name, Range rows, std::span<char> bytes) const {
  state_->with_dataset(name, [&](hid_t dataset) {
    const Handle stored_space(H5Dget_space(dataset));
    std::vector<hsize_t> counts = extents_of(*stored_space);
    std::vector<hsize_t> starts(counts.size());
    starts.at(0) = rows.begin;
    counts.at(0) = rows.size();
    checked(H5Sselect_hyperslab(*stored_space, H5S_SELECT_SET, starts.data(), nullptr, counts.data(), nullptr));

    const Handle space(H5Screate_simple(static_cast<int>(counts.size()), counts.data(), nullptr));
    const Handle stored_type(H5Dget_type(dataset));
    const hid_t type = plain_type(*stored_type) ? *stored_type : H5T_NATIVE_FLOAT;
    if (H5Sget_simple_extent_npoints(*space) * H5Tget_size(type) != bytes.size())
      throw InputError("has changed since it was opened");
    checked(H5Dread(dataset, type, *space, *stored_space, H5P_DEFAULT, bytes.data()));
  });
}

}  // namespace convoy
