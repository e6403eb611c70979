#include "train/engine.h"

#include <algorithm>

#include "backend/choice.h"

namespace convoy {
namespace {

class TimedRanks final : public Collective {
 public:
  TimedRanks(Collective& ranks, Trace& trace) : ranks_(ranks), trace_(trace) {}

  int rank() const override { return ranks_.rank(); }
  int size() const override { return ranks_.size(); }
  void sum(std::span<float> values) override {
    trace_.time(Activity::peers, [&] { ranks_.sum(values); });
  }
  void sum(std::span<double> values) override {
    trace_.time(Activity::peers, [&] { ranks_.sum(values); });
  }
  std::vector<std::string> gather_all(const std::string& bytes) override {
    return trace_.time(Activity::peers, [&] { return ranks_.gather_all(bytes); });
  }
  std::unique_ptr<SumQueue> open_queue(Compression compression) override { return ranks_.open_queue(compression); }

 private:
  Collective& ranks_;
  Trace& trace_;
};

BackendOptions backend_options(const Context& context) {
  BackendOptions options = context.backend;
  options.threads = context.resources.threads;
  return options;
}

}  // namespace

Engine::Engine(const Context& context)
    : context_(context),
      peers_(std::make_unique<TimedRanks>(context.ranks, trace_)),
      backend_(make_backend(backend_options(context), *peers_, context.notify)) {}

std::unique_ptr<Plan> Engine::compile(const Graph& graph) {
  int64_t new_bytes = 0;
  for (const Variable& variable : graph.variables()) {
    const auto [known, is_new] = variables_.emplace(variable.name, variable);
    if (is_new) new_bytes += float_bytes(variable.shape.elements());
    if (known->second.shape != variable.shape) {
      throw InputError("\"{}\" has shape {} in training, but {} in testing", variable.name, known->second.shape,
                       variable.shape);
    }
  }
  if (context_.backend.device == Device::gpu) return backend_->compile(graph);  // Its memory is not the host's.
  reserve(new_bytes);

  // The back end is not troubled with a net of which a single value is too large.
  context_.resources.memory.require(memory_bytes_ - workspace_bytes_ + largest_value_bytes(graph));

  std::unique_ptr<Plan> plan = backend_->compile(graph);
  const int64_t growth = std::max<int64_t>(0, plan->workspace_bytes() - workspace_bytes_);
  workspace_bytes_ += growth;
  reserve(growth);
  return plan;
}

void Engine::reserve(int64_t bytes) {
  memory_bytes_ += bytes;
  context_.resources.memory.require(memory_bytes_);
}

std::vector<Variable> Engine::variables(std::initializer_list<Variable::Role> roles) const {
  std::vector<Variable> chosen;
  for (const auto& [name, variable] : variables_) {
    if (std::ranges::count(roles, variable.role) != 0) chosen.push_back(variable);
  }
  return chosen;
}

int64_t largest_value_bytes(const Graph& graph) {
  int64_t largest = 0;
  for (const Value& value : graph.values()) {
    if (value.variable < 0) largest = std::max(largest, float_bytes(value.shape.elements()));
  }
  return largest;
}

}  // namespace convoy
