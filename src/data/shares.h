#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/collective.h"
#include "core/range.h"
#include "data/images/image.h"
#include "data/source.h"

namespace convoy {

/// Before a path, it says that each rank finds its own part of the data there. An empty file is an empty part.
inline constexpr std::string_view kShareScheme = "share:";

/// What the ranks have agreed on about a table of which each holds a part.
struct Shares {
  Collective* ranks = nullptr;
  std::vector<Range> rows;                ///< Of each rank. No other can read them.
  std::vector<ImageHeader> first_images;  ///< For each column that holds images.
  std::string fingerprint;                ///< Of all rows, whatever their order and their ranks.

  Range own() const { return rows[ranks->rank()]; }
};

/// The whole table, of which `own` is this rank's part, or null if it has none. Its classes are those of all parts.
/// Collective. Reads every row. Throws an InputError if all parts are empty, or if their samples differ in kind or
/// shape.
std::unique_ptr<Source> join_shares(std::unique_ptr<Source> own, Collective& ranks);

/// The rows that this process can read.
inline Range readable_rows(const Source& source) {
  return source.shares() != nullptr ? source.shares()->own() : Range{0, source.rows()};
}

}  // namespace convoy
