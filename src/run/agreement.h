#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/collective.h"

namespace convoy {

/// What all ranks must have alike, by a name that the user would know.
using Terms = std::map<std::string, std::string>;

/// Collective, and alike whatever the terms are, so it is safe where the ranks' other calls might not match. Unless all
/// ranks give the same terms, each throws the same InputError, which names those that differ, with ranks and hosts.
void expect_agreement(Collective& ranks, const Terms& own);

/// Calls `check` on rank 0, and throws its InputError on every rank. Collective.
void check_on_first_rank(Collective& ranks, const std::function<void()>& check);

}  // namespace convoy
