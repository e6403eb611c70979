#pragma once

#include "formats/onnx/import/importer.h"
#include "graph/ops/unary.h"

// Exporters take apart what ONNX has no operator for. Each function here is called at the last operation of such a
// pattern, and looks back through the graph. If it finds the pattern it adds the whole op, and else it returns none.
// The nodes that this leaves unread are dropped in the end.

namespace convoy::onnx {

/// Adds f(x), taking in the scaling or shifting that made x. Adds nothing if together they do nothing.
ValueId add_unary(Importer& in, Unary op, ValueId x);

/// a · b, where one is x and the other the gate of SiLU, GELU or hard swish.
ValueId fuse_gate(Importer& in, ValueId a, ValueId b);

/// a / b, where those are the centred input and the deviation of a layer normalization.
ValueId fuse_layer_norm(Importer& in, ValueId a, ValueId b);

/// `y` reshaped to `shape`, where y is the instance normalization of an x of that shape, cut into groups.
ValueId fuse_group_norm(Importer& in, ValueId y, const Shape& shape);

/// `y` times or plus a parameter, where y's layer has a place for that.
ValueId fuse_parameter(Importer& in, ValueId y, const Operand& parameter, bool is_factor);

}  // namespace convoy::onnx
