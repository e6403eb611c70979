#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/collective.h"
#include "data/source.h"
#include "graph/net.h"

namespace convoy {

/// The sources of all feeds side by side, as one table with a column for each of their inputs. Their row counts must
/// agree. See Dataset for `replacement`. Named classes get their numbers from the `task`. Only with `ranks` may the
/// replacement be a share, and the call is then collective.
std::unique_ptr<Source> open_feeds(std::span<const Feed> feeds, const std::string& replacement, const Notify& notify,
                                   const std::optional<Task>& task = std::nullopt, Collective* ranks = nullptr);

/// What the feeds say of how their data are to be read.
SourceOptions options_of(std::span<const Feed> feeds, const std::optional<Task>& task = std::nullopt);

/// Data without a net: the column "data", and "label" if there are labels.
std::unique_ptr<Source> open_samples(const std::string& list, const Notify& notify);

}  // namespace convoy
