#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAStream.h>
#include <nccl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <future>
#include <set>
#include <system_error>
#include <thread>
#include <tuple>

#include "backend/torch/cuda.h"
#include "backend/torch/cuda/gpu.h"
#include "backend/torch/stall_guard.h"

namespace convoy::aten {
namespace {

class NcclExchange final : public Exchange {
 public:
  NcclExchange(Accelerator& device, Collective& ranks, ncclComm_t communicator, double timeout)
      : device_(device),
        ranks_(ranks),
        communicator_(communicator),
        guard_(device.sums(), timeout, [this] { return network_fault(); }, [this] { ncclCommAbort(communicator_); }) {}
  NcclExchange(const NcclExchange&) = delete;
  NcclExchange& operator=(const NcclExchange&) = delete;
  ~NcclExchange() override {
    if (guard_.finish()) ncclCommDestroy(communicator_);
  }

  /// A rank whose batch is slow, or bad, is then waited for on the host, where it can say so.
  void meet() override {
    std::array nothing{0.0};
    ranks_.sum(nothing);
  }

  at::Tensor sum(const at::Tensor& own) override {
    at::Tensor total = own.clone(at::MemoryFormat::Contiguous);
    queue(device_.main(), [&](cudaStream_t stream) {
      return ncclAllReduce(total.data_ptr(), total.data_ptr(), total.numel(), ncclDouble, ncclSum, communicator_,
                           stream);
    });
    return total;
  }

  at::Tensor gather(const at::Tensor& own) override {
    const at::Tensor dense = own.contiguous();
    std::vector<int64_t> sizes = own.sizes().vec();
    sizes[0] *= ranks_.size();
    at::Tensor all = at::empty(sizes, own.options());
    queue(device_.main(), [&](cudaStream_t stream) {
      return ncclAllGather(dense.data_ptr(), all.data_ptr(), dense.nbytes(), ncclChar, communicator_, stream);
    });
    return all;
  }

  std::unique_ptr<SumQueue> open_queue() override { return std::make_unique<Buckets>(*this); }
  void check() const override { guard_.check(); }

 private:
  class Buckets final : public SumQueue {
   public:
    explicit Buckets(NcclExchange& exchange) : exchange_(exchange), device_(exchange.device_) {}
    Buckets(const Buckets&) = delete;
    Buckets& operator=(const Buckets&) = delete;
    /// The other ranks count on what was popped, even if this one is leaving with an error.
    ~Buckets() override { StallGuard::drain(popped_); }

    void push(std::span<float> bucket) override {
      device_.sums().follow(device_.main().mark());
      Mark begin = device_.sums().mark();
      ends_.push_back(exchange_.queue(device_.sums(), [&](cudaStream_t stream) {
        return ncclAllReduce(bucket.data(), bucket.data(), bucket.size(), ncclFloat, ncclSum, exchange_.communicator_,
                             stream);
      }));
      device_.charge(&DeviceTimes::sums, std::move(begin), ends_.back());
    }
    void pop() override {
      popped_ = std::move(ends_.front());
      ends_.pop_front();
      device_.await(popped_, &DeviceTimes::exposed_sums);
    }
    double busy_seconds() const override { return 0; }  // The host never waits for them.

   private:
    NcclExchange& exchange_;
    Accelerator& device_;
    std::deque<Mark> ends_;
    Mark popped_;
  };

  template <typename Collect>
  Mark queue(const Stream& stream, const Collect& collect) {
    return guard_.watch([&] {
      ncclResult_t status = ncclSuccess;
      stream.queue([&] { status = collect(c10::cuda::getCurrentCUDAStream()); });
      if (status != ncclSuccess) throw RunError("NCCL failed: {}", describe(status));
      return stream.mark();
    });
  }

  std::string network_fault() const {
    ncclResult_t status = ncclSuccess;
    ncclCommGetAsyncError(communicator_, &status);
    return status == ncclSuccess || status == ncclInProgress ? "" : describe(status);
  }
  std::string describe(ncclResult_t status) const {
    return fmt::format("{} ({})", ncclGetErrorString(status), ncclGetLastError(communicator_));
  }

  Accelerator& device_;
  Collective& ranks_;
  ncclComm_t communicator_;
  StallGuard guard_;
};

/// What NCCL tells GPUs apart by.
std::string identity_of_gpu() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const char* named = std::getenv("NCCL_HOSTID");
  const cudaDeviceProp gpu = current_gpu();
  return fmt::format("{} {}:{}:{}", named != nullptr ? named : host.data(), gpu.pciDomainID, gpu.pciBusID,
                     gpu.pciDeviceID);
}

/// The user's own settings win.
void set_defaults() {
  // Links are made at the start, while all ranks are there, and not within a step.
  setenv("NCCL_RUNTIME_CONNECT", "0", 0);
  // NCCL's log would go to stdout. But it opens its file anew, which would empty one that stderr is redirected to.
  constexpr const char* kErrors = "/dev/stderr";
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(kErrors, unknown)) setenv("NCCL_DEBUG_FILE", kErrors, 0);
}

/// NCCL waits for ever for a rank that cannot reach it, so it joins on a thread that can be left behind.
ncclResult_t join(ncclComm_t& communicator, const ncclUniqueId& id, const Collective& ranks, double timeout) {
  std::packaged_task task([id, rank = ranks.rank(), size = ranks.size(), gpu = c10::cuda::current_device()] {
    ncclComm_t joined = nullptr;
    c10::cuda::set_device(gpu);
    const ncclResult_t status = ncclCommInitRank(&joined, size, id, rank);
    return std::pair(status, joined);
  });
  std::future result = task.get_future();
  std::thread(std::move(task)).detach();
  if (result.wait_for(std::chrono::duration<double>(timeout)) == std::future_status::timeout) {
    throw RunError(
        "NCCL did not join the ranks within {} s. Check --network and the firewall; NCCL_DEBUG=INFO tells more",
        timeout);
  }
  ncclResult_t status = ncclSuccess;
  std::tie(status, communicator) = result.get();
  return status;
}

}  // namespace

std::unique_ptr<Exchange> exchange_through_nccl(Accelerator& device, Collective& ranks, double timeout,
                                                const Notify& notify) {
  const auto all_succeed = [&](ncclResult_t status) {
    for (const std::string& cause : ranks.gather_all(status == ncclSuccess ? "" : ncclGetErrorString(status))) {
      if (cause.empty()) continue;
      notify(fmt::format("gradients go through the host's memory, since NCCL does not start: {}", cause));
      return false;
    }
    return true;
  };
  const std::vector<std::string> gpus = ranks.gather_all(identity_of_gpu());
  if (std::set(gpus.begin(), gpus.end()).size() < gpus.size()) {
    notify("gradients go through the host's memory, since ranks share a GPU");
    return nullptr;
  }

  set_defaults();
  ncclUniqueId id{};
  if (!all_succeed(ranks.rank() == 0 ? ncclGetUniqueId(&id) : ncclSuccess)) return nullptr;
  std::memcpy(&id, ranks.gather_all({id.internal, ranks.rank() == 0 ? sizeof(id) : 0})[0].data(), sizeof(id));
  ncclComm_t communicator = nullptr;
  const ncclResult_t status = join(communicator, id, ranks, timeout);
  if (!all_succeed(status)) {
    if (status == ncclSuccess) ncclCommAbort(communicator);
    return nullptr;
  }
  int version = 0;
  ncclGetVersion(&version);
  notify(fmt::format("gradients go through NCCL {}.{}", version / 10000, version / 100 % 100));
  return std::make_unique<NcclExchange>(device, ranks, communicator, timeout);
}

}  // namespace convoy::aten
