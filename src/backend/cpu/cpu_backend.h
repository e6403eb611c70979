#pragma once

#include <memory>

#include "backend/backend.h"
#include "backend/cpu/options.h"
#include "core/collective.h"

namespace convoy {

/// The native back end. `ranks` serves the ops in which ranks meet, and must outlive it.
std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options, Collective& ranks);

}  // namespace convoy
