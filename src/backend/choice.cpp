#include "backend/choice.h"

#include <dlfcn.h>

#include <filesystem>
#include <string_view>

#include "backend/cpu/bf16_unit.h"
#include "backend/cpu/cpu_backend.h"
#include "backend/gpus.h"
#include "backend/plugin.h"
#include "core/environment.h"

namespace convoy {
namespace {

constexpr std::string_view kRemedy = "scripts/build-torch builds it: see docs/gpus.md";

std::filesystem::path plugin_path() {
  const std::string chosen = environment::variable("CONVOY_TORCH_PLUGIN");
  return chosen.empty() ? environment::installed_file("lib/libconvoy_torch.so") : std::filesystem::absolute(chosen);
}

decltype(&convoy_plugin_backend) load_plugin() {
  const std::string path = plugin_path();
  if (!std::filesystem::exists(path)) throw InputError("the torch back end's plug-in {} is missing; {}", path, kRemedy);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);  // Never closed.
  if (library == nullptr) {
    throw InputError("the plug-in {} does not fit this host's libtorch, or finds none ({}); {}", path, dlerror(),
                     kRemedy);
  }
  const auto interface =
      reinterpret_cast<decltype(&convoy_plugin_interface)>(dlsym(library, "convoy_plugin_interface"));
  if (interface == nullptr || interface() != std::string_view(CONVOY_PLUGIN_INTERFACE)) {
    throw InputError("the plug-in {} is not that of this version of Convoy; {}", path, kRemedy);
  }
  return reinterpret_cast<decltype(&convoy_plugin_backend)>(dlsym(library, "convoy_plugin_backend"));
}

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendOptions& options, Collective& ranks, const Notify& notify) {
  if (options.device == Device::gpu) {
    if (options.kind == BackendKind::native) throw InputError("--device gpu needs --backend torch");
    const std::vector<Gpu> gpus = list_gpus();
    if (options.gpu >= std::ssize(gpus)) {
      throw InputError("there is no GPU {}: this process sees {}, counted from 0", options.gpu, gpus.size());
    }
  } else if (options.precision == Precision::tf32) {
    throw InputError("--precision tf32 needs --device gpu");
  }
  if (options.kind == BackendKind::torch) return std::unique_ptr<Backend>(load_plugin()(options, ranks, notify));
  if (options.precision == Precision::fp16) {
    throw InputError("--precision fp16 needs --device gpu or --backend torch; on a CPU, bf16 is the faster one");
  }
  const Bf16Unit unit = options.precision == Precision::bf16 ? find_bf16_unit(ranks, notify) : Bf16Unit::none;
  return make_cpu_backend({options.threads, options.convolutions, unit}, ranks);
}

}  // namespace convoy
