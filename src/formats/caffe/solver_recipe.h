#pragma once

#include "formats/caffe/solver_fields.h"
#include "graph/recipe.h"

namespace convoy::caffe {

Recipe read_recipe(const SolverFields& fields);

/// For overrides to apply to. It has what a built-in recipe can hold: Caffe's own fields, and a warm-up.
proto::SolverParameter to_spec(const Recipe& recipe);

}  // namespace convoy::caffe
