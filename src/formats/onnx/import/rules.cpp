#include "formats/onnx/import/rules.h"

namespace convoy::onnx {

Rule graph_rule(const std::string& type) {
  static const Rules rules = [] {
    Rules all;
    for (const auto part : {arithmetic_rules, layer_rules, movement_rules, reshaping_rules}) all.merge(part());
    return all;
  }();
  const auto found = rules.find(type);
  return found != rules.end() ? found->second : nullptr;
}

}  // namespace convoy::onnx
