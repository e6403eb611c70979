#include "core/collective.h"

namespace convoy {
namespace {

class ImmediateSums final : public SumQueue {
 public:
  explicit ImmediateSums(Collective& ranks) : ranks_(ranks) {}

  void push(std::span<float> bucket) override { ranks_.sum(bucket); }
  void pop() override {}
  double busy_seconds() const override { return 0; }

 private:
  Collective& ranks_;
};

}  // namespace

std::unique_ptr<SumQueue> Collective::open_queue(Compression /*compression*/) {
  return std::make_unique<ImmediateSums>(*this);
}

}  // namespace convoy
