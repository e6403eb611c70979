#pragma once

#include <cstdint>
#include <span>

#include "storage/staging/origin.h"

namespace convoy::staging {

/// Reads from the origin, past the host's cache. A read at a random place fetches little more than it asks for. While a
/// thread moves forward through a file, it fetches ever more at a time, up to 4 MiB, and keeps that for up to four
/// files.
void read_ahead(const Origin& origin, int64_t offset, std::span<char> bytes);

}  // namespace convoy::staging
