#include <algorithm>
#include <numeric>

#include "backend/cpu/kernels/elementwise.h"
#include "backend/cpu/ops/rules.h"
#include "graph/ops/average.h"
#include "graph/ops/constant.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/gather_ranks.h"
#include "graph/ops/rank_share.h"

namespace convoy::cpu {
namespace {

/// Adds a step that calls body(task, first, count) on stretches of the node's first output.
void add_flat(Lowering& lowering, const auto& body) {
  lowering.add({lowering.divide(lowering.output_shape().elements(), 1),
                [=](const Task& task) { body(task, task.items.begin, task.items.size()); }});
}

void sum(Lowering& lowering, const Sum& op) {
  const Layout layout = lowering.preferred_layout();
  const auto inputs = static_cast<int>(lowering.node().inputs.size());
  Slot partial = lowering.input(0, layout);
  float weight = op.coefficient(0);
  if (inputs == 1 && weight == 1) return lowering.alias_output(0, partial, layout);
  const Slot y = lowering.output_over(0, 0, layout);
  for (int i = std::min(1, inputs - 1); i < inputs; ++i) {
    const Slot next = lowering.input(i, layout);
    const float next_weight = i > 0 ? op.coefficient(i) : 0;
    add_flat(lowering, [=](const Task& task, int64_t at, int64_t count) {
      kernels::weighted_sum(weight, task[partial] + at, next_weight, task[next] + at, task[y] + at, count);
    });
    partial = y;
    weight = 1;
  }
}

void product(Lowering& lowering, const Product& /*op*/) {
  const Layout layout = lowering.preferred_layout();
  const Slot y = lowering.output_over(0, 0, layout);
  for (int i = 1; i < std::ssize(lowering.node().inputs); ++i) {
    const Slot partial = i == 1 ? lowering.input(0, layout) : y;
    const Slot next = lowering.input(i, layout);
    add_flat(lowering, [=](const Task& task, int64_t at, int64_t count) {
      kernels::product(task[partial] + at, task[next] + at, task[y] + at, count);
    });
  }
}

void maximum(Lowering& lowering, const Maximum& /*op*/) {
  const Layout layout = lowering.preferred_layout();
  const Slot a = lowering.input(0, layout);
  const Slot b = lowering.input(1, layout);
  const Slot y = lowering.output_over(0, 0, layout);
  add_flat(lowering, [=](const Task& task, int64_t at, int64_t count) {
    std::transform(task[a] + at, task[a] + at + count, task[b] + at, task[y] + at,
                   [](float first, float second) { return first > second ? first : second; });
  });
}

void maximum_gradient(Lowering& lowering, const MaximumGradient& /*op*/) {
  const Layout layout = lowering.preferred_layout();
  const Slot dy = lowering.input(0, layout);
  const Slot a = lowering.input(1, layout);
  const Slot b = lowering.input(2, layout);
  const Slot da = lowering.output(0, layout);
  const Slot db = lowering.output(1, layout);
  add_flat(lowering, [=](const Task& task, int64_t at, int64_t count) {
    for (int64_t i = at; i < at + count; ++i) {
      const bool first_won = task[a][i] > task[b][i];
      task[da][i] = first_won ? task[dy][i] : 0;
      task[db][i] = first_won ? 0 : task[dy][i];
    }
  });
}

void total(Lowering& lowering, const Total& /*op*/) {
  const Slot x = lowering.input(0, lowering.preferred_layout());
  const Slot y = lowering.output();
  lowering.add_serial([=, count = lowering.input_shape(0).elements()](const Task& task) {
    *task[y] = static_cast<float>(std::accumulate(task[x], task[x] + count, 0.0));
  });
}

void fill(Lowering& lowering, const Fill& op) {
  const Slot y = lowering.output();
  add_flat(lowering, [y, value = op.value](const Task& task, int64_t at, int64_t count) {
    std::fill_n(task[y] + at, count, value);
  });
}

void constant(Lowering& lowering, const Constant& op) {
  const Slot y = lowering.output();
  add_flat(lowering, [y, values = op.values](const Task& task, int64_t at, int64_t count) {
    std::copy_n(values.begin() + at, count, task[y] + at);
  });
}

void average(Lowering& lowering, const Average& /*op*/) {
  const Slot total = lowering.input(Average::kTotal);
  const Slot count = lowering.input(Average::kCount);
  const Slot mean = lowering.output(0);
  lowering.alias_output(1, count, Layout::plain);
  lowering.add_serial([=](const Task& task) { *task[mean] = *task[total] / divisor_for(*task[count]); });
}

void rank_share(Lowering& lowering, const RankShare& /*op*/) {
  const Slot count = lowering.input(0);
  const Slot share = lowering.output();
  lowering.add_serial([=](const Task& task) {
    double all = *task[count];
    task.ranks.sum(std::span(&all, 1));
    *task[share] = static_cast<float>(divisor_for(*task[count]) / divisor_for(all));
  });
}

/// As a sum to which the other ranks add zeros, since that needs no memory of its own.
void gather_ranks(Lowering& lowering, const GatherRanks& op) {
  const int64_t count = lowering.input_shape(0).elements();
  const Slot x = lowering.input(0);
  const Slot y = lowering.output();
  lowering.add_serial([=](const Task& task) {
    const std::span all(task[y], op.ranks * count);
    std::ranges::fill(all, 0);
    std::copy_n(task[x], count, &all[task.ranks.rank() * count]);
    task.ranks.sum(all);
  });
}

void activation(Lowering& lowering, const Activation& op) {
  const Layout layout = lowering.preferred_layout();
  const Slot x = lowering.input(0, layout);
  const Slot y = lowering.output_over(0, 0, layout);
  add_flat(lowering, [=](const Task& task, int64_t at, int64_t count) {
    kernels::activate(op, task[x] + at, task[y] + at, count);
  });
}

void activation_gradient(Lowering& lowering, const ActivationGradient& op) {
  const Layout layout = lowering.preferred_layout();
  const Slot dy = lowering.input(0, layout);
  const Slot witness = lowering.input(1, layout);
  const Slot dx = lowering.output_over(0, 0, layout);
  add_flat(lowering, [=](const Task& task, int64_t at, int64_t count) {
    kernels::activate_gradient(op.forward, task[dy] + at, task[witness] + at, task[dx] + at, count);
  });
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  rules.add(sum);
  rules.add(product);
  rules.add(maximum);
  rules.add(maximum_gradient);
  rules.add(total);
  rules.add(fill);
  rules.add(constant);
  rules.add(average);
  rules.add(rank_share);
  rules.add(gather_ranks);
  rules.add(activation);
  rules.add(activation_gradient);
}

}  // namespace convoy::cpu
