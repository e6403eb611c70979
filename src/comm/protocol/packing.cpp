#include "comm/protocol/packing.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "comm/protocol/packing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace convoy::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Words = hn::Rebind<uint16_t, Floats>;

/// Calls body(i, lanes) for each vector of [0, count). Only the last call has fewer lanes than a vector.
template <typename Body>
HWY_INLINE void for_each_vector(size_t count, const Body& body) {
  const size_t lanes = hn::Lanes(Floats());
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) body(i, lanes);
  if (i < count) body(i, count - i);
}

/// Magnitudes are compared as integers, since CPUs disagree on the maximum of a NaN.
int exponent_for_fp16(std::span<const float> values) {
  constexpr int kFractionBits = 23;
  constexpr int kBias = 127;
  const hn::RebindToSigned<Floats> bits;
  auto largest = hn::Zero(bits);
  for_each_vector(values.size(), [&](size_t i, size_t lanes) {
    largest = hn::Max(largest, hn::BitCast(bits, hn::Abs(hn::LoadN(Floats(), &values[i], lanes))));
  });
  return std::min(14 + kBias - (hn::ReduceMax(bits, largest) >> kFractionBits), kBias - 1);
}

template <typename Narrow>
void pack_as(std::span<const float> values, int exponent, uint16_t* block) {
  *block++ = static_cast<uint16_t>(exponent);
  const auto scale = hn::Set(Floats(), std::ldexp(1.0F, exponent));
  for_each_vector(values.size(), [&](size_t i, size_t lanes) {
    const auto scaled = hn::Mul(hn::LoadN(Floats(), &values[i], lanes), scale);
    hn::StoreN(hn::BitCast(Words(), hn::DemoteTo(hn::Rebind<Narrow, Floats>(), scaled)), Words(), block + i, lanes);
  });
}

template <typename Narrow>
void unpack_as(const uint16_t* block, bool adds, std::span<float> values) {
  const auto scale = hn::Set(Floats(), std::ldexp(1.0F, -static_cast<int16_t>(*block++)));
  for_each_vector(values.size(), [&](size_t i, size_t lanes) {
    const auto narrow = hn::BitCast(hn::Rebind<Narrow, Floats>(), hn::LoadN(Words(), block + i, lanes));
    const auto value = hn::Mul(hn::PromoteTo(Floats(), narrow), scale);
    hn::StoreN(adds ? hn::Add(hn::LoadN(Floats(), &values[i], lanes), value) : value, Floats(), &values[i], lanes);
  });
}

void pack_block(Compression compression, std::span<const float> values, uint16_t* block) {
  if (compression == Compression::fp16) return pack_as<hwy::float16_t>(values, exponent_for_fp16(values), block);
  pack_as<hwy::bfloat16_t>(values, 0, block);
}

void unpack_block(Compression compression, const uint16_t* block, bool adds, std::span<float> values) {
  if (compression == Compression::fp16) return unpack_as<hwy::float16_t>(block, adds, values);
  unpack_as<hwy::bfloat16_t>(block, adds, values);
}

void add_floats(const float* parts, std::span<float> totals) {
  for_each_vector(totals.size(), [&](size_t i, size_t lanes) {
    const auto total = hn::Add(hn::LoadN(Floats(), &totals[i], lanes), hn::LoadN(Floats(), parts + i, lanes));
    hn::StoreN(total, Floats(), &totals[i], lanes);
  });
}

}  // namespace
}  // namespace convoy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy {

HWY_EXPORT(pack_block);
HWY_EXPORT(unpack_block);
HWY_EXPORT(add_floats);

namespace {

constexpr size_t kBlock = 1024;

/// Calls body(the block's values, the place of its first word).
template <typename Float, typename Body>
void for_each_block(std::span<Float> values, const Body& body) {
  for (size_t first = 0; first < values.size(); first += kBlock) {
    body(values.subspan(first, std::min(kBlock, values.size() - first)), first + first / kBlock);
  }
}

void unpack_blocks(Compression compression, const uint16_t* packed, bool adds, std::span<float> values) {
  for_each_block(values, [&](std::span<float> block, size_t word) {
    HWY_DYNAMIC_DISPATCH(unpack_block)(compression, packed + word, adds, block);
  });
}

}  // namespace

size_t packed_words(Compression compression, size_t count) {
  return compression == Compression::none ? 2 * count : count + (count + kBlock - 1) / kBlock;
}

void pack(Compression compression, std::span<const float> values, uint16_t* packed) {
  for_each_block(values, [&](std::span<const float> block, size_t word) {
    HWY_DYNAMIC_DISPATCH(pack_block)(compression, block, packed + word);
  });
}

void unpack(Compression compression, const uint16_t* packed, std::span<float> values) {
  unpack_blocks(compression, packed, false, values);
}

void add_packed(Compression compression, const uint16_t* packed, std::span<float> totals) {
  if (compression != Compression::none) return unpack_blocks(compression, packed, true, totals);
  HWY_DYNAMIC_DISPATCH(add_floats)(reinterpret_cast<const float*>(packed), totals);
}

}  // namespace convoy
#endif
