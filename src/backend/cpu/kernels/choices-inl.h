// Loading and storing which tap of a pooling window held the maximum: see Pool.

#if defined(CONVOY_CHOICES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CONVOY_CHOICES_INL_H
#undef CONVOY_CHOICES_INL_H
#else
#define CONVOY_CHOICES_INL_H
#endif

#include "backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::kernels::HWY_NAMESPACE {

using Integers = hn::RebindToSigned<Floats>;
using Bytes = hn::Rebind<uint8_t, Floats>;
using Taps = hn::Vec<Integers>;

HWY_INLINE Taps splat_tap(int64_t tap) { return hn::Set(Integers(), static_cast<int32_t>(tap)); }

/// The maximum so far in each lane, and its tap. Of equal values the first stays.
struct Best {
  Vector value;
  Taps tap;

  HWY_INLINE void consider(Vector candidate, Taps candidate_tap) {
    const auto better = candidate > value;
    value = hn::IfThenElse(better, candidate, value);
    tap = hn::IfThenElse(hn::RebindMask(Integers(), better), candidate_tap, tap);
  }
};

template <typename Lanes>
HWY_INLINE Taps load_choices(Lanes lanes, const uint8_t* from) {
  return hn::PromoteTo(Integers(), lanes.template load<Bytes>(from));
}
template <typename Lanes>
HWY_INLINE Taps load_choices(Lanes lanes, const int32_t* from) {
  return lanes.template load<Integers>(from);
}
template <typename Lanes>
HWY_INLINE void store_choices(Lanes lanes, Taps taps, uint8_t* to) {
  lanes.template store<Bytes>(hn::DemoteTo(Bytes(), taps), to);
}
template <typename Lanes>
HWY_INLINE void store_choices(Lanes lanes, Taps taps, int32_t* to) {
  lanes.template store<Integers>(taps, to);
}

}  // namespace convoy::cpu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
