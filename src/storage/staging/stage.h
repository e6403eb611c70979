#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "storage/staging/block_cache.h"

// The host's cache, as CONVOY_STAGE_DIR, CONVOY_STAGE_SIZE and CONVOY_STAGE_PATHS set it up. They are read once, and
// wrong values are InputErrors.

namespace convoy::staging {

/// Null if there is none.
BlockCache* host_cache();

/// Whether a local path is on a network or parallel file system, or was named as if it were, and there is a cache.
bool is_on_staged_mount(const std::filesystem::path& path);

/// Where data are staged and how much of them, or why they are not: the end of a sentence about them.
std::string describe_stage();

/// Takes "1024", "500M", "1.5 GiB" and the like. Units are powers of 1024.
int64_t parse_size(std::string_view text);

}  // namespace convoy::staging
