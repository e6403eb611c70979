#include "data/hdf5_tree.h"

#include "data/sources/hdf5_driver.h"
#include "data/sources/hdf5_library.h"

namespace convoy {
namespace {

using hdf5::checked;
using hdf5::Handle;

std::vector<std::string> dataset_paths(hid_t file) {
  std::vector<std::string> paths;
  const auto add = [](hid_t /*root*/, const char* path, const H5O_info2_t* object, void* list) -> herr_t {
    if (object->type == H5O_TYPE_DATASET) static_cast<std::vector<std::string>*>(list)->emplace_back(path);
    return 0;
  };
  checked(H5Ovisit3(file, H5_INDEX_NAME, H5_ITER_INC, add, &paths, H5O_INFO_BASIC));
  return paths;
}

std::string read_text(hid_t dataset, hid_t type) {
  if (checked(H5Tis_variable_str(type)) > 0) {
    char* characters = nullptr;
    checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(&characters)));
    std::string text = characters != nullptr ? characters : "";
    H5free_memory(characters);
    return text;
  }
  if (H5Tget_size(type) > Hdf5Tree::kMaxTextBytes) {
    throw InputError("it is beyond the limit of {} bytes for a text", Hdf5Tree::kMaxTextBytes);
  }
  std::string text(H5Tget_size(type) + 1, '\0');
  checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()));
  return text.erase(text.find('\0'));
}

/// Returns the number of values that it has added.
int64_t read_dataset(hid_t file, const std::string& path, int64_t room, Hdf5Tree& tree) {
  const Handle dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
  const Handle type(H5Dget_type(*dataset));
  const std::vector<hsize_t> dims = hdf5::extents_of(*Handle(H5Dget_space(*dataset)));
  const Shape shape(std::vector<int64_t>(dims.begin(), dims.end()));
  const H5T_class_t kind = H5Tget_class(*type);
  const auto read = [&](hid_t as, void* values) {
    checked(H5Dread(*dataset, as, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  };

  if (kind == H5T_STRING && shape.elements() == 1) {
    tree.texts[path] = read_text(*dataset, *type);
  } else if (kind == H5T_INTEGER && shape.elements() == 1) {
    read(H5T_NATIVE_INT64, &tree.integers[path]);
  } else if (kind == H5T_INTEGER || kind == H5T_FLOAT) {
    if (shape.elements() > room)
      throw InputError("with it, the file is beyond the limit of {} values", Hdf5Tree::kMaxValues);
    if (shape.elements() > 0 && H5Dget_storage_size(*dataset) == 0) throw InputError("its values were never written");
    read(H5T_NATIVE_FLOAT, (tree.arrays[path] = Tensor::filled(shape, 0)).values.data());
    return shape.elements();
  }
  return 0;
}

void write_dataset(hid_t file, const std::string& path, hid_t type, const Shape& shape, const void* values) {
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_create_intermediate_group(*links, 1));
  const std::vector<hsize_t> dims(shape.dims().begin(), shape.dims().end());
  const Handle space(dims.empty() ? H5Screate(H5S_SCALAR) : H5Screate_simple(shape.rank(), dims.data(), nullptr));
  const Handle dataset(H5Dcreate2(file, path.c_str(), type, *space, *links, H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Dwrite(*dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

}  // namespace

Hdf5Tree read_hdf5_tree(const std::filesystem::path& file) {
  const auto lock = hdf5::enter_library();
  const Handle access = hdf5::access_for(file, Use::once);
  return in_context(file.string(), [&] {
    const Handle opened(H5Fopen(file.c_str(), H5F_ACC_RDONLY, *access));
    Hdf5Tree tree;
    int64_t room = Hdf5Tree::kMaxValues;
    for (const std::string& path : dataset_paths(*opened)) {
      room -= in_context(fmt::format("dataset {:?}", path), [&] { return read_dataset(*opened, path, room, tree); });
    }
    return tree;
  });
}

std::string write_hdf5_tree(const Hdf5Tree& tree) {
  constexpr size_t kGrowth = size_t{1} << 22;
  const auto lock = hdf5::enter_library();
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(*access, kGrowth, /*backing_store=*/false));
  // Version 2 of the library would write a form that Caffe's cannot read.
  checked(H5Pset_libver_bounds(*access, H5F_LIBVER_EARLIEST, H5F_LIBVER_V18));
  const Handle file(H5Fcreate("/in memory", H5F_ACC_TRUNC, H5P_DEFAULT, *access));

  for (const auto& [path, array] : tree.arrays)
    write_dataset(*file, path, H5T_NATIVE_FLOAT, array.shape, array.values.data());
  for (const auto& [path, integer] : tree.integers) write_dataset(*file, path, H5T_NATIVE_INT64, {1}, &integer);
  for (const auto& [path, text] : tree.texts) {
    const Handle type(H5Tcopy(H5T_C_S1));
    checked(H5Tset_size(*type, text.size() + 1));
    write_dataset(*file, path, *type, {}, text.c_str());
  }
  checked(H5Fflush(*file, H5F_SCOPE_LOCAL));
  std::string bytes(checked(H5Fget_file_image(*file, nullptr, 0)), '\0');
  checked(H5Fget_file_image(*file, bytes.data(), bytes.size()));
  return bytes;
}

}  // namespace convoy
