#pragma once

#include <memory>
#include <span>
#include <string>

#include "data/source.h"

namespace convoy {

/// The source, with its named classes or tags numbered as in `classes`. Throws an InputError if it has another.
std::unique_ptr<Source> renumbered(std::unique_ptr<Source> source, const std::vector<std::string>& classes);

}  // namespace convoy
