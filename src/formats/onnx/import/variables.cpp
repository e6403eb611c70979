#include "formats/onnx/import/variables.h"

namespace convoy::onnx {

bool is_anonymous(const std::string& name) {
  const size_t last_letter = name.find_last_not_of("0123456789");
  if (last_letter == std::string::npos || name.starts_with("onnx::") || name.starts_with('/')) return true;
  const std::string stem = name.substr(0, name[last_letter] == '_' ? last_letter : name.size());
  return stem == "val" || stem == "view" || stem == "unsqueeze";
}

bool Variables::is_buffer(const std::string& name) const {
  return document_.buffers.contains(name) || name.ends_with("running_mean") || name.ends_with("running_var");
}

bool Variables::is_candidate(const Operand& operand) const {
  constexpr int64_t kLongestList = 8;  // Of scales or the like, one for each axis.
  if (operand.initializer.empty() || operand.is_integer) return false;
  const Shape& shape = operand.array->shape;
  if (shape.rank() == 0 || shape.elements() == 0) return false;
  return !is_anonymous(operand.initializer) || shape.elements() > (shape.rank() == 1 ? kLongestList : 1);
}

Variable Variables::declare(const Operand& operand, const Shape& shape, const Part& part, const Operation& reader) {
  const std::string& given = operand.initializer;
  const bool is_statistic = part.role == Variable::Role::statistic;
  // Layers that were never trained have equal ones and zeros, which exporters store once.
  const bool is_merged = uses_.contains(given) && uses_.at(given) > 1 && operand.array->uniform();
  const bool learns = part.may_learn && !given.empty() && (is_merged || !is_buffer(given));
  const bool is_renamed = is_merged || given.empty() || (is_anonymous(given) && !reader.module.empty());
  const std::string wish =
      is_renamed ? (reader.module.empty() ? reader.name : reader.module) + "." + part.suffix : given;
  if (is_merged) copied_.insert(given);
  if (!learns && !is_statistic && !given.empty()) fixed_.insert(given);

  Variable variable{.name = wish,
                    .role = part.role,
                    .shape = is_anonymous(given) && !operand.transposed ? shape : operand.array->shape,
                    .filler = part.filler,
                    .rate_multiplier = learns || is_statistic ? 1.0F : 0.0F};
  const auto is_another = [&](const Variable& known) {
    return arrays_.at(known.name) != operand.array || known.role != variable.role;
  };
  for (int number = 2; variables_.contains(variable.name) && is_another(variables_.at(variable.name)); ++number) {
    variable.name = fmt::format("{}_{}", wish, number);
  }
  arrays_.emplace(variable.name, operand.array);
  return variables_.emplace(variable.name, variable).first->second;
}

}  // namespace convoy::onnx
