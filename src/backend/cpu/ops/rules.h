#pragma once

#include <functional>
#include <map>
#include <typeindex>

#include "backend/cpu/lowering.h"

namespace convoy::cpu {

/// How each op becomes steps. Every file in this folder has the rules for one family of ops.
class Rules {
 public:
  Rules();

  template <OpType T>
  void add(void (*rule)(Lowering&, const T&)) {
    rules_[typeid(T)] = [rule](Lowering& lowering, const Op& op) { rule(lowering, *op.as<T>()); };
  }

  void apply(Lowering& lowering, const Op& op) const;

 private:
  std::map<std::type_index, std::function<void(Lowering&, const Op&)>> rules_;
};

void add_batch_norm_rules(Rules& rules);
void add_broadcast_rules(Rules& rules);
void add_classification_rules(Rules& rules);
void add_convolution_rules(Rules& rules);
void add_distance_rules(Rules& rules);
void add_dropout_rules(Rules& rules);
void add_elementwise_rules(Rules& rules);
void add_group_norm_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_inner_product_rules(Rules& rules);
void add_layer_norm_rules(Rules& rules);
void add_lrn_rules(Rules& rules);
void add_pooling_rules(Rules& rules);
void add_rearrange_rules(Rules& rules);
void add_scale_rules(Rules& rules);
void add_shape_rules(Rules& rules);
void add_sigmoid_loss_rules(Rules& rules);
void add_unary_rules(Rules& rules);
void add_update_rules(Rules& rules);

}  // namespace convoy::cpu
