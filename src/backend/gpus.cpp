#include "backend/gpus.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>

#include "core/error.h"
#include "core/words.h"

namespace convoy {
namespace {

/// CUDA's driver API, of which each function returns a status, and a device is an int.
class Driver {
 public:
  Driver() : library_(dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL)) {  // Never closed, since it starts threads.
    if (library_ == nullptr) {
      throw InputError("this host has no NVIDIA driver ({}); install one, or use --device cpu", dlerror());
    }
  }

  template <typename... Args>
  void call(const char* name, Args... args) const {
    const int status = find<Args...>(name)(args...);
    if (status == 0) return;
    const char* cause = nullptr;
    find<int, const char**>("cuGetErrorString")(status, &cause);
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    throw InputError("the NVIDIA driver gives no GPU: {}{}; see what nvidia-smi says, or use --device cpu",
                     cause != nullptr ? cause : fmt::format("error {}", status),
                     visible != nullptr ? fmt::format(" (CUDA_VISIBLE_DEVICES is \"{}\")", visible) : "");
  }

 private:
  template <typename... Args>
  auto find(const char* name) const -> int (*)(Args...) {
    void* function = dlsym(library_, name);
    if (function == nullptr) throw InputError("the NVIDIA driver is too old: it has no {}", name);
    return reinterpret_cast<int (*)(Args...)>(function);
  }

  void* library_;
};

Gpu describe(const Driver& driver, int index) {
  constexpr int kLength = 256;
  std::array<char, kLength> name{};
  std::array<char, kLength> bus_id{};
  int device = 0;
  size_t bytes = 0;
  driver.call("cuDeviceGet", &device, index);
  driver.call("cuDeviceGetName", name.data(), kLength - 1, device);
  driver.call("cuDeviceGetPCIBusId", bus_id.data(), kLength - 1, device);
  driver.call("cuDeviceTotalMem_v2", &bytes, device);
  return {name.data(), lower_case(bus_id.data()), static_cast<int64_t>(bytes)};
}

}  // namespace

std::vector<Gpu> list_gpus() {
  const Driver driver;
  int count = 0;
  driver.call("cuInit", 0U);
  driver.call("cuDeviceGetCount", &count);
  if (count == 0) throw InputError("the NVIDIA driver sees no GPU; use --device cpu");
  std::vector<Gpu> gpus(count);
  for (int i = 0; i < count; ++i) gpus[i] = describe(driver, i);
  return gpus;
}

}  // namespace convoy
