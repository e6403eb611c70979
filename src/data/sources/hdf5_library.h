#pragma once

#include <hdf5.h>

#include <exception>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"

// What every caller of the HDF5 library needs.

namespace convoy::hdf5 {

/// What reading a file has thrown inside the library, on this thread: see hdf5_driver.cpp.
inline std::exception_ptr& driver_failure() {
  thread_local std::exception_ptr failure;
  return failure;
}

/// The library has global state, and only some builds of it guard that. It also prints its errors unless each thread
/// tells it not to.
[[nodiscard]] inline std::unique_lock<std::mutex> enter_library() {
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

/// Passes on the result of a call, or throws the most specific cause that the library gives for its failure.
template <typename Result>
Result checked(Result result) {
  if (result >= 0) return result;
  if (driver_failure()) std::rethrow_exception(std::exchange(driver_failure(), nullptr));
  std::string cause;
  const auto keep_first = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) -> herr_t {
    *static_cast<std::string*>(text) = error->desc != nullptr ? error->desc : "";
    return 1;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  throw InputError("HDF5 cannot read it: {}", cause);
}

/// Owns an identifier of any kind.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

inline std::vector<hsize_t> extents_of(hid_t space) {
  std::vector<hsize_t> dims(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, dims.data(), nullptr));
  return dims;
}

}  // namespace convoy::hdf5
