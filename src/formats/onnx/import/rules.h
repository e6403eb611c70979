#pragma once

#include <functional>
#include <map>
#include <string>

#include "formats/onnx/import/importer.h"
#include "graph/ops/rearrange.h"

namespace convoy::onnx {

/// Gives the outputs of the importer's operation.
using Rule = void (*)(Importer&);
using Rules = std::map<std::string, Rule>;

/// The rule that computes an operator's result from known inputs, or null.
Rule folding_rule(const std::string& type);
/// The rule for any inputs, or null.
Rule graph_rule(const std::string& type);

/// The parts of graph_rule()'s table.
Rules arithmetic_rules();
Rules layer_rules();
Rules movement_rules();
Rules reshaping_rules();

/// The same elements in another shape. For a value, the node serves any batch; `open_axis` takes what is left.
Operand reshaped(Importer& in, Operand operand, const Shape& shape, int open_axis = -1);
/// What a Slice operation asks for.
Slice slice_of(const Importer& in);
/// The same for a Transpose.
Transpose transpose_of(const Importer& in);

}  // namespace convoy::onnx
