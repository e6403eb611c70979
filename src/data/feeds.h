#pragma once

#include <memory>
#include <span>
#include <string>

#include "data/source.h"
#include "graph/net.h"

namespace convoy {

/// The sources of all feeds side by side, as one table with a column for each of their inputs. Their row counts must
/// agree. See Dataset for `replacement`.
std::unique_ptr<Source> open_feeds(std::span<const Feed> feeds, const std::string& replacement, const Notify& notify);

}  // namespace convoy
