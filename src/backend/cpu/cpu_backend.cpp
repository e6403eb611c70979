#include "backend/cpu/cpu_backend.h"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "backend/cpu/compile.h"
#include "backend/cpu/pages.h"
#include "backend/cpu/roofline.h"
#include "backend/cpu/team.h"
#include "backend/cpu/variable_store.h"
#include "backend/refusals.h"
#include "core/clock.h"

namespace convoy {
namespace cpu {
namespace {

/// What the plans of one back end share. They run one at a time, so one workspace serves all.
struct Shared {
  Collective& ranks;
  Team team;
  VariableStore variables;
  Pages workspace;  ///< The threads' scratch, then the arena.
};

class CpuPlan final : public Plan {
 public:
  CpuPlan(Shared& shared, const Graph& graph, Program program)
      : shared_(shared),
        program_(std::move(program)),
        addresses_(program_.buffers.size()),
        gradients_(shared.variables.gradients(graph)),
        needed_before_(program_.stages.size()),
        ready_after_(program_.stages.size()) {
    for (const ValueId input : graph.inputs()) input_sizes_.push_back(graph.shape(input).elements());
    for (const Output& output : graph.outputs()) outputs_.emplace_back(graph.shape(output.value).elements());
    for (size_t i = 0; i < addresses_.size(); ++i) {
      const Buffer& buffer = program_.buffers[i];
      if (buffer.kind == Buffer::Kind::output) addresses_[i] = outputs_[buffer.index].data();
      if (buffer.kind == Buffer::Kind::variable) {
        addresses_[i] = shared.variables.at(graph.variables()[buffer.index].name).values.data();
      }
    }
    schedule_gradients(graph);
  }

  void run(const Run& run) override {
    bind(run);
    for (size_t stage = 0; stage < program_.stages.size(); ++stage) run_stage(stage, run);
  }

  std::vector<OpProfile> profile(const Run& run) override {
    bind(run);
    std::vector<OpProfile> ops;
    for (size_t stage = 0; stage < program_.stages.size(); ++stage) {
      const double start = steady_seconds();
      run_stage(stage, run);
      const double elapsed = steady_seconds() - start;
      if (program_.stages[stage].steps.empty()) continue;
      ops.emplace_back(program_.stages[stage].description).seconds = elapsed;
    }
    return ops;
  }

  std::span<const float> output(size_t index) const override { return outputs_.at(index); }
  std::span<float> gradients() override { return gradients_; }
  int64_t workspace_bytes() const override { return workspace_floats() * int64_t{sizeof(float)}; }
  int64_t workspace_floats() const { return all_scratch_floats() + program_.arena_floats; }

 private:
  int64_t all_scratch_floats() const { return shared_.team.size() * program_.scratch_floats; }

  /// Finds how much of the gradients each stage needs, and how much the plan is done with after it. A gradient may be
  /// read after it is assigned, where it is an activation's as well.
  void schedule_gradients(const Graph& graph) {
    std::map<size_t, Range> uses;  // By where the gradient ends.
    for (const Buffer& buffer : program_.buffers) {
      if (buffer.kind != Buffer::Kind::variable || buffer.stages.end == 0) continue;
      const Variable& variable = graph.variables()[buffer.index];
      if (variable.role != Variable::Role::gradient) continue;
      const std::span<float> values = shared_.variables.at(variable.name).values;
      uses[values.data() - gradients_.data() + round_up(std::ssize(values), kLineFloats)] = buffer.stages;
    }
    for (int64_t last = 0; const auto& [end, stages] : uses) {
      needed_before_[stages.begin] = end;
      last = std::max(last, stages.end - 1);
      ready_after_[last] = end;
    }
  }

  void bind(const Run& run) {
    if (!std::ranges::equal(run.inputs, input_sizes_, {}, [](std::span<const float> input) { return input.size(); })) {
      throw std::logic_error("the inputs of a run do not fit its plan");
    }
    shared_.team.enlist();
    float* arena = shared_.workspace.floats().data() + all_scratch_floats();
    for (size_t i = 0; i < addresses_.size(); ++i) {
      const Buffer& buffer = program_.buffers[i];
      if (buffer.kind == Buffer::Kind::arena) addresses_[i] = arena + buffer.offset;
      // Lowering never gives a step an input to write to.
      if (buffer.kind == Buffer::Kind::input) addresses_[i] = const_cast<float*>(run.inputs[buffer.index].data());
    }
  }

  void run_stage(size_t stage, const Run& run) {
    if (needed_before_[stage] != 0 && run.await_gradients) run.await_gradients(needed_before_[stage]);
    const Task prototype{0, {}, shared_.workspace.floats().data(), addresses_, run, shared_.ranks};
    for (const Step& step : program_.stages[stage].steps) shared_.team.run(step, prototype, program_.scratch_floats);
    if (ready_after_[stage] != 0 && run.on_gradients) run.on_gradients(ready_after_[stage]);
  }

  Shared& shared_;
  Program program_;
  std::vector<float*> addresses_;  ///< Of each buffer.
  std::vector<size_t> input_sizes_;
  std::vector<std::vector<float>> outputs_;
  std::span<float> gradients_;
  std::vector<size_t> needed_before_;  ///< For each stage, how much of gradients_ it reads;
  std::vector<size_t> ready_after_;    ///< and how much is final after it, or zero if no more than before.
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(const CpuOptions& options, Collective& ranks) : options_(options), shared_{ranks, Team(options.threads)} {}

  std::unique_ptr<Plan> compile(const Graph& graph) override {
    shared_.team.enlist();  // oneDNN fits its primitives to the number of threads.
    shared_.variables.add(graph);
    auto plan = std::make_unique<CpuPlan>(shared_, graph, compile_program(graph, options_));
    if (plan->workspace_floats() > std::ssize(shared_.workspace.floats())) {
      shared_.workspace = Pages(plan->workspace_floats());
    }
    return plan;
  }

  void write(const std::string& variable, const Tensor& tensor) override {
    const VariableStore::Entry& entry = shared_.variables.at(variable);
    check_writable(variable, entry.shape, tensor);
    std::ranges::copy(tensor.values, entry.values.begin());
  }

  void fill(const Variable& variable, const Random& random) override {
    variable.filler.check(variable.shape);
    const std::span<float> values = shared_.variables.at(variable.name).values;
    const Step step{Division(std::ssize(values), kStreamedFloatCost, options_.threads, {}), [&](const Task& task) {
                      variable.filler.fill_part(variable.shape, random, task.items.begin,
                                                values.subspan(task.items.begin, task.items.size()));
                    }};
    shared_.team.enlist();
    shared_.team.run(step, {0, {}, nullptr, {}, Run{}, shared_.ranks}, 0);
  }

  Tensor read(const std::string& variable) const override {
    const VariableStore::Entry& entry = shared_.variables.at(variable);
    return {entry.shape, {entry.values.begin(), entry.values.end()}};
  }

  std::unique_ptr<SumQueue> open_queue(Compression compression) override {
    return shared_.ranks.open_queue(compression);
  }

  Roofline measure_roofline() override { return cpu::measure_roofline(shared_.team, options_.bf16); }

 private:
  CpuOptions options_;
  Shared shared_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options, Collective& ranks) {
  return std::make_unique<cpu::CpuBackend>(options, ranks);
}

}  // namespace convoy
