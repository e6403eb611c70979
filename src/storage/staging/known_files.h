#pragma once

#include <filesystem>
#include <optional>

#include "storage/files.h"
#include "storage/remote/store.h"

// What this process has learnt of far data, by their paths as they were written. Thanks to it a second epoch asks the
// server nothing, and no epoch mixes two versions of a file. It takes about 70 bytes a file.

namespace convoy::staging {

std::optional<remote::Status> recall(const std::filesystem::path& path);

/// Returns what counts: the first that was learnt. That a file is absent is not kept.
remote::Status remember(const std::filesystem::path& path, const remote::Status& status);

/// Asks the server, unless it is data that is known.
remote::Status remote_status(const std::filesystem::path& uri, Use use);

}  // namespace convoy::staging
