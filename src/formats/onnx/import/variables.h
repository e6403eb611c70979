#pragma once

#include <map>
#include <set>
#include <string>

#include "formats/onnx/import/operand.h"

namespace convoy::onnx {

/// How often each tensor's elements are read.
using Uses = std::map<std::string, int>;

/// What a known tensor is to the layer that reads it.
struct Part {
  std::string suffix;  ///< What PyTorch would call it: "weight".
  Filler filler;
  Variable::Role role = Variable::Role::parameter;
  bool may_learn = true;
};

/// Whether an exporter made the name up.
bool is_anonymous(const std::string& name);

/// Decides which initializers are variables, what they are called, and which of them learn. The file does not say.
class Variables {
 public:
  Variables(const Document& document, const Uses& uses) : document_(document), uses_(uses) {}

  /// Whether the operand is an initializer that could be a parameter, and so must not be folded into other constants.
  bool is_candidate(const Operand& operand) const;
  /// The variable for a known operand, which `reader` needs in this shape. The variable's own may differ.
  Variable declare(const Operand& operand, const Shape& shape, const Part& part, const Operation& reader);

  /// The numbers of each variable.
  const std::map<std::string, ArrayPtr>& arrays() const { return arrays_; }
  /// Initializers that were taken for constants.
  const std::set<std::string>& fixed() const { return fixed_; }
  /// Initializers that several layers read, and that were taken for equal parameters which the exporter had merged.
  const std::set<std::string>& copied() const { return copied_; }

 private:
  bool is_buffer(const std::string& name) const;

  const Document& document_;
  const Uses& uses_;
  std::map<std::string, Variable> variables_;
  std::map<std::string, ArrayPtr> arrays_;
  std::set<std::string> fixed_;
  std::set<std::string> copied_;
};

}  // namespace convoy::onnx
