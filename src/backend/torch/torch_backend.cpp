#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/rand.h>
#include <c10/core/InferenceMode.h>
#include <torch/version.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "backend/plugin.h"
#include "backend/refusals.h"
#include "backend/torch/cuda.h"
#include "backend/torch/failure.h"
#include "backend/torch/plan.h"
#include "core/range.h"

/// The release of the libtorch that is loaded, from 2.9 on: a byte each for its three numbers, from the top.
extern "C" [[gnu::weak, gnu::visibility("default")]] uint64_t aoti_torch_abi_version();

namespace convoy::aten {
namespace {

/// ATen's types change from one release to the next, also where all symbols are found.
void check_release() {
  if (aoti_torch_abi_version == nullptr) return;
  const uint64_t major = aoti_torch_abi_version() >> 56;
  const uint64_t minor = (aoti_torch_abi_version() >> 48) & 0xff;
  if (major != TORCH_VERSION_MAJOR || minor != TORCH_VERSION_MINOR) {
    throw InputError("the plug-in was built for libtorch {}, but {}.{} was loaded; run scripts/build-torch again",
                     TORCH_VERSION, major, minor);
  }
}

class TorchBackend final : public Backend {
 public:
  TorchBackend(const BackendOptions& options, Collective& ranks, Notify notify)
      : options_(options), ranks_(ranks), notify_(std::move(notify)), shared_{Accelerator(options)} {
    Accelerator& device = shared_.device;
    shared_.kernels = device.is_gpu() ? make_gpu_kernels(device, notify_) : std::make_unique<Kernels>();
    shared_.exchange = exchange_through_host(device, ranks, Compression::none);
  }

  std::unique_ptr<Plan> compile(const Graph& graph) override {
    return explaining_failure("making the net's variables", [&] {
      shared_.variables.add(graph, shared_.device.floats());
      return make_plan(shared_, graph);
    });
  }

  void write(const std::string& variable, const Tensor& tensor) override {
    const at::Tensor& stored = shared_.variables.at(variable);
    check_writable(variable, Shape(stored.sizes().vec()), tensor);
    explaining_failure(variable, [&] { stored.view(-1).copy_(view_of(std::span(tensor.values))); });
  }

  /// The host draws the values, so that they are the same on every back end.
  void fill(const Variable& variable, const Random& random) override {
    variable.filler.check(variable.shape);
    Tensor tensor = Tensor::filled(variable.shape, 0);
    const int64_t parts = std::min<int64_t>(options_.threads, ceil_div(variable.shape.elements(), 1 << 16));
    std::vector<std::jthread> threads;
    threads.reserve(parts);
    for (int64_t part = 0; part < parts; ++part) {
      threads.emplace_back([&, own = share_of(variable.shape.elements(), part, parts)] {
        variable.filler.fill_part(variable.shape, random, own.begin,
                                  std::span(tensor.values).subspan(own.begin, own.size()));
      });
    }
    threads.clear();
    write(variable.name, tensor);
  }

  Tensor read(const std::string& variable) const override {
    const at::Tensor& stored = shared_.variables.at(variable);
    Tensor tensor = Tensor::filled(Shape(stored.sizes().vec()), 0);
    explaining_failure(variable, [&] {
      shared_.device.main().mark().wait();
      at::from_blob(tensor.values.data(), stored.sizes()).copy_(stored);
    });
    shared_.exchange->check();
    return tensor;
  }

  /// NCCL would add 16-bit numbers in 16 bits, so those go through the host. A link that needs them is slower than
  /// that.
  std::unique_ptr<SumQueue> open_queue(Compression compression) override {
    std::unique_ptr<Exchange> exchange;
    if (shared_.device.is_gpu() && ranks_.size() > 1 && compression == Compression::none) {
      exchange = exchange_through_nccl(shared_.device, ranks_, options_.timeout, notify_);
    }
    shared_.exchange = exchange ? std::move(exchange) : exchange_through_host(shared_.device, ranks_, compression);
    return shared_.exchange->open_queue();
  }

  bool takes_pixels() const override { return true; }
  void wait() override {
    explaining_failure("waiting for the device", [&] { shared_.device.main().mark().wait(); });
  }
  DeviceTimes take_times() override { return shared_.device.take_times(); }

  Roofline measure_roofline() override {
    const c10::InferenceMode without_autograd;
    const Accelerator& device = shared_.device;
    const auto best_seconds = [&](const auto& work) {
      double best = INFINITY;
      for (int i = 0; i < 4; ++i) {
        const Mark begin = device.main().mark();
        work();
        const Mark end = device.main().mark();
        end.wait();
        best = std::min(best, begin.seconds_to(end));
      }
      return best;
    };
    return explaining_failure("measuring the roofline", [&] {
      const int64_t side = device.is_gpu() ? 8192 : 512;
      const at::Tensor matrix = at::rand({side, side}, device.floats().dtype(device.operand_type()));
      const at::Tensor from = at::rand({int64_t{device.is_gpu() ? 64 : 32} << 20}, device.floats());
      const at::Tensor to = at::empty(from.sizes(), device.floats());
      return Roofline{.flops = 2 * std::pow(side, 3) / best_seconds([&] { at::mm(matrix, matrix); }),
                      .bytes = 2 * static_cast<double>(from.nbytes()) / best_seconds([&] { to.copy_(from); })};
    });
  }

 private:
  BackendOptions options_;
  Collective& ranks_;
  Notify notify_;
  Shared shared_;
};

}  // namespace
}  // namespace convoy::aten

extern "C" [[gnu::visibility("default")]] const char* convoy_plugin_interface() { return CONVOY_PLUGIN_INTERFACE; }

extern "C" [[gnu::visibility("default")]] convoy::Backend* convoy_plugin_backend(const convoy::BackendOptions& options,
                                                                                 convoy::Collective& ranks,
                                                                                 const convoy::Notify& notify) {
  convoy::aten::check_release();
  return convoy::aten::explaining_failure("starting the device", [&] {
    if (options.device == convoy::Device::gpu) convoy::aten::check_gpu(options, notify);
    return new convoy::aten::TorchBackend(options, ranks, notify);
  });
}
