// Lets the HDF5 library read through an InputFile, and so from remote storage and the host's cache.

#include "data/sources/hdf5_driver.h"

#include <H5FDdevelop.h>

#include <algorithm>
#include <exception>
#include <span>
#include <utility>

#include "storage/input_file.h"

namespace convoy::hdf5 {
namespace {

/// The library fills in the base.
struct File : H5FD_t {
  explicit File(InputFile opened) : H5FD_t{}, input(std::move(opened)) {}

  InputFile input;
  haddr_t end_of_addresses = 0;
};

const File& file_of(const H5FD_t* base) { return *static_cast<const File*>(base); }

/// No exception may pass through the library. checked() throws it afterwards.
template <typename Body>
herr_t guarded(const Body& body) {
  try {
    body();
    return 0;
  } catch (...) {
    driver_failure() = std::current_exception();
    return -1;
  }
}

/// The library tries several places for the target of an external link, so a missing file is no failure of the driver.
H5FD_t* open(const char* name, unsigned /*flags*/, hid_t access, haddr_t /*most*/) {
  const Use use = *static_cast<const Use*>(H5Pget_driver_info(access));
  H5FD_t* file = nullptr;
  guarded([&] { file = is_visible(name, use) ? new File(InputFile(name, use)) : nullptr; });
  return file;
}

/// What lies beyond the end reads as zeros.
herr_t read(H5FD_t* base, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t address, size_t size, void* buffer) {
  const InputFile& input = file_of(base).input;
  const auto offset = static_cast<int64_t>(std::min<haddr_t>(address, input.size()));
  const std::span bytes(static_cast<char*>(buffer), size);
  const size_t count = std::min<size_t>(size, input.size() - offset);
  std::ranges::fill(bytes.subspan(count), '\0');
  return guarded([&] { input.read(offset, bytes.first(count)); });
}

hid_t register_driver() {
  H5FD_class_t driver{};
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED;  // The first that is not the library's own.
  driver.name = "convoy";
  driver.maxaddr = haddr_t{1} << 62;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(Use);
  driver.open = open;
  driver.close = [](H5FD_t* file) -> herr_t {
    delete static_cast<File*>(file);
    return 0;
  };
  driver.cmp = [](const H5FD_t* a, const H5FD_t* b) {
    return file_of(a).input.path().compare(file_of(b).input.path());
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t /*kind*/) { return file_of(file).end_of_addresses; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t /*kind*/, haddr_t end) -> herr_t {
    static_cast<File*>(file)->end_of_addresses = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t /*kind*/) -> haddr_t { return file_of(file).input.size(); };
  driver.read = read;
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, size_t, const void*) -> herr_t { return -1; };
  return checked(H5FDregister(&driver));
}

}  // namespace

Handle access_for(const std::filesystem::path& path, Use use) {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_file_locking(*access, /*use_file_locking=*/false, /*ignore_when_disabled=*/true));
  if (!InputFile(path, use).is_direct()) {
    static const hid_t driver = register_driver();
    checked(H5Pset_driver(*access, driver, &use));
  }
  return access;
}

}  // namespace convoy::hdf5
