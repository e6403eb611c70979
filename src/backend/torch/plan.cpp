#include "backend/torch/plan.h"

#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <map>
#include <utility>

#include "backend/refusals.h"
#include "backend/torch/failure.h"
#include "backend/torch/feed.h"
#include "backend/torch/passes.h"
#include "backend/torch/rules.h"
#include "backend/torch/schedule.h"
#include "graph/ops/pooling.h"

namespace convoy::aten {
namespace {

/// Queues each node's operators in turn. Memory comes from libtorch's cache, and goes back after its last reader.
class TorchPlan final : public Plan {
 public:
  TorchPlan(Shared& shared, const Graph& graph)
      : shared_(shared),
        graph_(fuse(graph)),
        schedule_(schedule(graph_, shared.variables)),
        constants_(graph_.nodes().size()),
        gradients_(shared.variables.gradients(graph)),
        variables_(graph_.values().size()) {
    for (const Node& node : graph_.nodes()) rules_.push_back(&Rules::of(node.op));
    for (ValueId value{0}; value.index < std::ssize(variables_); ++value.index) {
      if (const Variable* variable = graph_.variable(value))
        variables_[value.index] = shared.variables.at(variable->name);
    }
    for (const Output& output : graph_.outputs()) {
      outputs_.push_back(shared.device.pinned(graph_.shape(output.value).dims()));
    }
  }

  void run(const Run& run) override {
    run_stages(run, [] {});
  }

  std::vector<OpProfile> profile(const Run& run) override {
    std::vector<Mark> marks;
    run_stages(run, [&] { marks.push_back(shared_.device.main().mark()); });
    marks.back().wait();
    std::vector<OpProfile> ops;
    ops.reserve(graph_.nodes().size());
    for (size_t i = 0; i < graph_.nodes().size(); ++i) {
      const Node& node = graph_.nodes()[i];
      const bool is_free = node.op.as<Operand>() != nullptr && graph_.variable(node.inputs[0]) == nullptr;
      ops.push_back({.layer = node.origin.layer,
                     .op = std::string(node.op.name()),
                     .kernel = "torch",
                     .flops = node.op.flops(graph_.shapes(node.inputs)),
                     .bytes = is_free ? 0 : bytes_of(node, schedule_.stages[i]),
                     .seconds = marks[i].seconds_to(marks[i + 1])});
    }
    return ops;
  }

  std::span<const float> output(size_t index) const override {
    explaining_failure("reading a result", [&] { delivered_.wait(); });
    shared_.exchange->check();
    for (const auto& [node, suspect] : suspects_) {
      if (const float value = *suspect.value.const_data_ptr<float>(); value != 0) {
        refuse_index(graph_.nodes()[node].origin, suspect.noun, value, suspect.bound);
      }
    }
    return {outputs_.at(index).const_data_ptr<float>(), static_cast<size_t>(outputs_[index].numel())};
  }

  std::span<float> gradients() override { return gradients_; }
  int64_t workspace_bytes() const override {
    return shared_.device.is_gpu() ? 0 : schedule_.most_elements * int64_t{sizeof(float)};
  }

 private:
  /// Taking activations to be in the operands' type, and masks and choices to be nothing.
  double bytes_of(const Node& node, const Stage& stage) const {
    const auto bytes = [&](ValueId value) -> int64_t {
      const Node* producer = value ? graph_.producer(value) : nullptr;
      const bool is_mask = producer != nullptr && producer->outputs[0] != value &&
                           (producer->op.as<Channelwise>() != nullptr || producer->op.as<Pooling>() != nullptr);
      if (!value || is_mask) return 0;
      const at::ScalarType type = variables_[value.index].defined() ? at::kFloat : shared_.device.operand_type();
      return graph_[value].shape.elements() * static_cast<int64_t>(at::elementSize(type));
    };
    int64_t total = 0;
    for (const ValueId input : node.inputs) total += bytes(input);
    for (size_t i = 0; i < node.outputs.size(); ++i) total += stage.needed[i] ? bytes(node.outputs[i]) : 0;
    return static_cast<double>(total);
  }

  /// Calls `between` before each stage, and after the last.
  template <typename Between>
  void run_stages(const Run& run, const Between& between) {
    const c10::InferenceMode without_autograd;
    Accelerator& device = shared_.device;
    const auto account = run.await_gradients ? &DeviceTimes::update : &DeviceTimes::compute;
    if (schedule_.has_meetings) shared_.exchange->meet();
    Tensors values = explaining_failure("copying a batch", [&] { return start(run); });
    Mark since = device.main().mark();
    for (size_t i = 0; i < schedule_.stages.size(); ++i) {
      const Stage& stage = schedule_.stages[i];
      between();
      if (stage.gradients_needed != 0 && run.await_gradients) {
        device.charge(account, since, device.main().mark());
        run.await_gradients(stage.gradients_needed);
        since = device.main().mark();
      }
      explaining_failure(graph_.nodes()[i].origin, [&] { run_node(i, run, values); });
      for (const ValueId value : stage.released) values[value.index].reset();
      if (stage.gradients_ready != 0 && run.on_gradients) run.on_gradients(stage.gradients_ready);
    }
    between();
    device.charge(account, std::move(since), device.main().mark());
  }

  Tensors start(const Run& run) {
    Tensors values = variables_;
    Tensors inputs = feed(shared_.device, graph_, run);
    for (size_t i = 0; i < inputs.size(); ++i) values[graph_.inputs()[i].index] = std::move(inputs[i]);
    for (const Output& output : graph_.outputs()) {
      if (graph_.producer(output.value) == nullptr) deliver(output.value, values[output.value.index]);
    }
    return values;
  }

  void run_node(size_t index, const Run& run, Tensors& values) {
    const Node& node = graph_.nodes()[index];
    const std::vector<bool>& needed = schedule_.stages[index].needed;
    Call call{graph_,           node, run, shared_.device, *shared_.kernels, *shared_.exchange, values, needed,
              constants_[index]};
    Tensors results = (*rules_[index])(call);
    if (call.suspect) {
      const at::Tensor found = std::exchange(call.suspect->value, shared_.device.pinned({1}));
      suspects_.insert_or_assign(index, *call.suspect);
      download(found, call.suspect->value);
    }
    for (size_t i = 0; i < needed.size(); ++i) {
      if (!needed[i]) continue;
      const ValueId id = node.outputs[i];
      at::Tensor& value = values[id.index] = std::move(results.at(i));
      // Masks and choices are not numbers, and have shapes of their own.
      const std::vector<int64_t>& dims = graph_[id].shape.dims();
      if (value.is_floating_point() && !value.sizes().equals(dims)) value = value.reshape(dims);
      if (const at::Tensor& variable = variables_[id.index]; variable.defined() && !variable.is_same(value)) {
        variable.copy_(value);
      }
      deliver(id, value);
    }
  }

  /// An output leaves as soon as it is there, so the host has the loss while the device is in the backward pass.
  void deliver(ValueId id, const at::Tensor& value) {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (graph_.outputs()[i].value == id) download(value, outputs_[i]);
    }
  }

  void download(const at::Tensor& value, const at::Tensor& pinned) {
    // With another type or layout, the host would have to convert it, and so wait for it.
    pinned.copy_(value.to(at::kFloat).contiguous(), /*non_blocking=*/true);
    delivered_ = shared_.device.main().mark();
  }

  Shared& shared_;
  Graph graph_;
  Schedule schedule_;
  std::vector<const Rules::Rule*> rules_;  ///< Of each node,
  std::vector<Tensors> constants_;         ///< and what that keeps.
  std::span<float> gradients_;
  Tensors variables_;  ///< For each value that is a variable's content, the variable.
  Tensors outputs_;
  std::map<size_t, Suspect> suspects_;  ///< By node.
  Mark delivered_;                      ///< Behind the copies of both.
};

}  // namespace

std::unique_ptr<Plan> make_plan(Shared& shared, const Graph& graph) {
  return std::make_unique<TorchPlan>(shared, graph);
}

}  // namespace convoy::aten
