#include "backend/cpu/pages.h"

#include <sys/mman.h>

#include "core/error.h"

namespace convoy::cpu {

Pages::Pages(int64_t floats) {
  if (floats == 0) return;
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t bytes = floats * sizeof(float);
  size_t space = bytes + kHugePage;
  void* address = mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) throw RunError("out of memory: cannot reserve {} MB", bytes >> 20);
  mapping_ = {address, Unmap{space}};
  std::align(kHugePage, bytes, address, space);
  madvise(address, bytes, MADV_HUGEPAGE);  // Advice only: without huge pages the run is merely slower.
  floats_ = {static_cast<float*>(address), static_cast<size_t>(floats)};
}

void Pages::Unmap::operator()(void* address) const { munmap(address, bytes); }

}  // namespace convoy::cpu
