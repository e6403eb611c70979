#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace convoy::cpu {

/// The floats in a cache line. Every buffer starts on one.
inline constexpr int64_t kLineFloats = 16;

/// Zeroed floats straight from the kernel, on huge pages where it grants them. A page takes no memory until it is
/// touched, and then comes from the NUMA node of the thread that touches it.
class Pages {
 public:
  Pages() = default;
  explicit Pages(int64_t floats);

  std::span<float> floats() const { return floats_; }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* address) const;
  };

  std::unique_ptr<void, Unmap> mapping_;
  std::span<float> floats_;
};

}  // namespace convoy::cpu
