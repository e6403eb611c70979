#include "backend/torch/stream.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include <thread>

namespace convoy::aten {

void Mark::wait() const {
  constexpr std::chrono::microseconds kNap(100);
  const auto start = std::chrono::steady_clock::now();
  while (!has_passed()) {
    // A small net's step would be over before a nap is.
    if (std::chrono::steady_clock::now() - start > 3 * kNap) std::this_thread::sleep_for(kNap);
  }
}

double Mark::seconds_to(const Mark& later) const {
  return event_ ? event_->elapsedTime(*later.event_) / 1000
                : std::chrono::duration<double>(later.made_ - made_).count();
}

Stream Stream::main_of(c10::Device device) {
  Stream stream;
  if (!device.is_cpu()) stream.stream_ = c10::impl::VirtualGuardImpl(device.type()).getStream(device);
  return stream;
}

Stream Stream::beside(c10::Device device) {
  Stream stream;
  if (!device.is_cpu()) {
    stream.stream_ =
        c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device, /*isHighPriority=*/true);
  }
  return stream;
}

void Stream::select_device() const {
  if (stream_) c10::impl::VirtualGuardImpl(stream_->device_type()).setDevice(stream_->device());
}

Mark Stream::mark() const {
  Mark mark;
  if (!stream_) return mark;
  mark.event_ = std::make_shared<c10::Event>(stream_->device_type(), c10::EventFlag::BACKEND_DEFAULT);  // With a time.
  mark.event_->record(*stream_);
  return mark;
}

void Stream::follow(const Mark& mark) const {
  if (stream_ && mark.event_) mark.event_->block(*stream_);
}

void Stream::borrow(const at::Tensor& tensor) const {
  if (stream_) tensor.record_stream(*stream_);
}

}  // namespace convoy::aten
