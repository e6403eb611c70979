#pragma once

#include <string_view>
#include <vector>

#include "graph/net.h"
#include "graph/recipe.h"

namespace convoy::zoo {

/// The built-in nets.
std::vector<std::string_view> names();
bool has(std::string_view name);

/// One feed without a source, with the columns "data" and "label". Throws an InputError on an unknown name.
Net net(std::string_view name, Phase phase);

/// How the net is trained when there is no solver file.
Recipe recipe(std::string_view name);

}  // namespace convoy::zoo
