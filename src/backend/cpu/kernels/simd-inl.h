// What every kernel file includes once for each SIMD target, in Highway's way: see "Dynamic dispatch" in its manual.
// Kernels are single-threaded functions on pointers; the rules in ../ops divide the work.

#if defined(CONVOY_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CONVOY_SIMD_INL_H
#undef CONVOY_SIMD_INL_H
#else
#define CONVOY_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr int64_t kLanes = hn::MaxLanes(Floats());

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector zeros() { return hn::Zero(Floats()); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Floats(), to); }

/// Access to all lanes of a vector, or to the first few, so that one loop body serves the middle and the tail.
struct AllLanes {
  static constexpr int64_t count = kLanes;  // NOLINT(readability-identifier-naming): as in FirstLanes

  template <typename Tag = Floats>
  HWY_INLINE hn::Vec<Tag> load(const hn::TFromD<Tag>* from) const {
    return hn::LoadU(Tag(), from);
  }
  template <typename Tag = Floats>
  HWY_INLINE void store(hn::Vec<Tag> value, hn::TFromD<Tag>* to) const {
    hn::StoreU(value, Tag(), to);
  }
};

struct FirstLanes {
  int64_t count;

  template <typename Tag = Floats>
  HWY_INLINE hn::Vec<Tag> load(const hn::TFromD<Tag>* from) const {
    return hn::LoadN(Tag(), from, count);
  }
  template <typename Tag = Floats>
  HWY_INLINE void store(hn::Vec<Tag> value, hn::TFromD<Tag>* to) const {
    hn::StoreN(value, Tag(), to, count);
  }
};

/// Calls body(i, lanes) for each vector of [0, count).
template <typename Body>
HWY_INLINE HWY_FLATTEN void for_each_vector(int64_t count, const Body& body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, AllLanes{});
  if (i < count) body(i, FirstLanes{count - i});
}

}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#ifndef CONVOY_DISPATCH
// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own.
/// Defines kernels::name to call the version for the best target of this CPU.
#define CONVOY_DISPATCH(name, parameters, arguments) \
  HWY_EXPORT(name##_simd);                           \
  void name parameters { HWY_DYNAMIC_DISPATCH(name##_simd) arguments; }
// NOLINTEND(bugprone-macro-parentheses)
#endif
