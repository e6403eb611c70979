#include "backend/cpu/ops/rules.h"

#include <stdexcept>

#include "core/error.h"

namespace convoy::cpu {

Rules::Rules() {
  for (const auto add_family :
       {add_batch_norm_rules, add_broadcast_rules, add_classification_rules, add_convolution_rules, add_distance_rules,
        add_dropout_rules, add_elementwise_rules, add_group_norm_rules, add_indexing_rules, add_inner_product_rules,
        add_layer_norm_rules, add_lrn_rules, add_pooling_rules, add_rearrange_rules, add_scale_rules, add_shape_rules,
        add_sigmoid_loss_rules, add_unary_rules, add_update_rules}) {
    add_family(*this);
  }
}

void Rules::apply(Lowering& lowering, const Op& op) const {
  const auto rule = rules_.find(op.type());
  if (rule == rules_.end()) throw std::logic_error(fmt::format("the CPU back end has no rule for {}", op.name()));
  rule->second(lowering, op);
}

}  // namespace convoy::cpu
