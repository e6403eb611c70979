#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/collective.h"

// The form of gradients on the wire, in words of 16 bits. Uncompressed, they are the floats as they lie. Compressed,
// each block of 1,024 is an exponent e and then x · 2^e for each x, rounded to nearest. For fp16, e brings the block's
// largest magnitude to [2^14, 2^15), so that no value overflows and small gradients keep their digits. bf16 has fp32's
// range already, and e is 0. What is not finite stays so, though without F16C a NaN arrives as an infinity.

namespace convoy {

size_t packed_words(Compression compression, size_t count);

/// For fp16 and bf16 only, since floats travel from where they lie.
void pack(Compression compression, std::span<const float> values, uint16_t* packed);
void unpack(Compression compression, const uint16_t* packed, std::span<float> values);

void add_packed(Compression compression, const uint16_t* packed, std::span<float> totals);

}  // namespace convoy
