// Trains a built-in net on a GPU on request, as `convoy bench` does, but needs nothing beside the torch back end.
// Usage: gpu_step NET BATCH PRECISION
//
// Each line that it reads is a number of steps to time, and it answers with a line of JSON. For 0 it lists the ops.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <span>

#include "backend/plugin.h"
#include "core/names.h"
#include "graph/training.h"
#include "graph/zoo/zoo.h"

namespace convoy {
namespace {

/// So low that no net diverges or learns its one batch by heart.
constexpr float kRate = 1e-8F;

Graph built_in(std::string_view name, int64_t batch) {
  const Net net = zoo::net(name, Phase::train);
  ShapeMap shapes;
  for (const auto& column : net.feeds[0].columns) shapes[column.input] = Shape{batch} + column.shape.value_or(Shape{});
  return net.build(shapes);
}

Precision precision_named(std::string_view name) {
  if (const auto precision = value_named<Precision>(name)) return *precision;
  throw InputError("there is no precision \"{}\"", name);
}

/// Its images go to the GPU as bytes, anew in each step.
class Training {
 public:
  Training(std::string_view name, int64_t batch, Precision precision)
      : net_(built_in(name, batch)),
        backend_(convoy_plugin_backend({.precision = precision, .kind = BackendKind::torch, .device = Device::gpu},
                                       ranks_, ignore_notice)),
        bytes_(net_.shape(net_.inputs()[0]).elements()),
        scale_(net_.shape(net_.inputs()[0])[1], 1 / 64.0F),
        shift_(scale_.size(), -2),
        labels_(net_.shape(net_.inputs()[1]).elements(), 1) {
    const Graph gradients = gradient_graph(net_, {.scale_loss = precision == Precision::fp16});
    gradients_ = backend_->compile(gradients);
    update_ = backend_->compile(update_graph(net_, zoo::recipe(name), gradients));
    for (const Variable& variable : net_.variables()) backend_->fill(variable, Random(1).fork(variable.name));
    std::ranges::generate(bytes_, [random = Random(2), i = uint64_t{0}]() mutable { return random.below(i++, 256); });
  }

  void time(int steps) {
    float loss = 0;
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < steps; ++i) {
      gradients_->run({.inputs = {{{}, labels_}}, .pixels = {{ByteImages{bytes_, scale_, shift_}}}});
      loss = gradients_->output(0)[0];
      update_->run({.inputs = {{std::span(&kRate, 1)}}});
    }
    backend_->wait();
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    fmt::print("{{\"step_ms\": {}, \"loss\": \"{}\", \"parameters\": {}}}\n", taken.count() / steps, loss,
               net_.parameter_count());
  }

  void list_ops() {
    for (const OpProfile& op :
         gradients_->profile({.inputs = {{{}, labels_}}, .pixels = {{ByteImages{bytes_, scale_, shift_}}}})) {
      fmt::print("{:24} {:28} {:8.3f} ms {:6.0f} TFLOP/s {:6.0f} GB/s\n", op.layer, op.op, 1e3 * op.seconds,
                 op.flops / op.seconds / 1e12, op.bytes / op.seconds / 1e9);
    }
  }

 private:
  Graph net_;
  Solo ranks_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Plan> gradients_;
  std::unique_ptr<Plan> update_;
  std::vector<uint8_t> bytes_;
  std::vector<float> scale_;
  std::vector<float> shift_;
  std::vector<float> labels_;
};

}  // namespace
}  // namespace convoy

int main(int count, char** words) try {
  const std::span arguments(words, count);
  if (count != 4) throw convoy::InputError("usage: gpu_step NET BATCH PRECISION");
  convoy::Training training(arguments[1], std::stoi(arguments[2]), convoy::precision_named(arguments[3]));
  for (int steps = 0; std::cin >> steps; std::cout.flush()) steps > 0 ? training.time(steps) : training.list_ops();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "gpu_step: " << error.what() << '\n';
  return 1;
}
