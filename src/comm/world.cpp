#include "comm/world.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "core/environment.h"
#include "core/error.h"

namespace convoy {

std::unique_ptr<World> join_world(const WorldOptions& options) {
  // UCX, under MPI, would write its warnings among the results. Its hooks on malloc take 0.4 s to install, and serve
  // only RDMA. The user's own settings win.
  setenv("UCX_LOG_FILE", "stderr", 0);
  std::error_code unreadable;
  if (!std::filesystem::exists("/dev/infiniband", unreadable)) setenv("UCX_MEM_EVENTS", "no", 0);

  // As it receives: its default of 8K costs a system call for each. It warns of a setting for a transport that is off.
  const char* transports = std::getenv("UCX_TLS");
  if (transports == nullptr || std::string_view(transports).ends_with("tcp")) setenv("UCX_TCP_TX_SEG_SIZE", "64K", 0);

  const auto module = environment::installed_file("lib/libconvoy_mpi.so");
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);  // MPI's own plug-ins need its symbols. Never closed.
  void* entry = library != nullptr ? dlsym(library, "convoy_join_mpi") : nullptr;
  if (entry == nullptr) throw RunError("cannot load MPI: {}", dlerror());
  return std::unique_ptr<World>(reinterpret_cast<decltype(&convoy_join_mpi)>(entry)(options));
}

}  // namespace convoy
