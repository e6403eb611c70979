#pragma once

#include <cstdint>

#include "backend/cpu/geometry.h"

// The transforms of Winograd's minimal filtering (Lavin and Gray, 2016), on six points. Along one axis, a kernel g of
// r taps gives m = 7 - r outputs y of six inputs d with six multiplications:
//
//     y = Eₘᵀ ((Eᵣ g) ⊙ (I d))          and so          dg = Eᵣᵀ ((Eₘ dy) ⊙ (I d))
//
// Eₙ evaluates a polynomial of n coefficients at 0, ±1/√2, ±√2 and ∞, and Iᵀ interpolates from there. These points
// round several times less than the usual 0, ±1, ±2, and cost the same. Several axes are transformed one by one.
//
// A tile is a block of vectors over the channels, with six places along each transformed axis. Transforms work in
// place; what has fewer than six values along an axis occupies the first places.

namespace convoy::cpu::kernels {

inline constexpr int64_t kWinogradPoints = 6;

/// Some channels at each place of a block.
template <typename Float>
struct Block {
  Float* data;
  Triple strides;
};

/// tile = I from, along the axes on which `points` is 6. `from` may be the tile. `width` is rounded up to vectors.
void winograd_interpolate(Block<const float> from, Block<float> tile, const Triple& points, int64_t width);

/// tile = E from, where `from` has `sizes` values along the axes.
void winograd_evaluate(Block<const float> from, Block<float> tile, const Triple& points, const Triple& sizes,
                       int64_t width);

/// tile = Eᵀ tile, which leaves `sizes` values along the axes.
void winograd_collect(Block<float> tile, const Triple& points, const Triple& sizes, int64_t width);

/// Fills the first `sizes` places of a tile from a tensor, of which only those within [begin, end) exist: with zeros
/// elsewhere, and behind the last channel. `from` is the place `begin`.
void winograd_fill(Block<const float> from, Block<float> tile, const Triple& sizes, const Triple& begin,
                   const Triple& end, int64_t width);

/// Replaces the first `pooled` places of a tile by the maxima of its windows, which are 2 wide along the last axes,
/// and stores their choices (see Pool), if there is a place for them.
void pool_tile(Block<float> tile, const Triple& window, const Triple& pooled, int64_t width, Block<uint8_t> choices);

}  // namespace convoy::cpu::kernels
