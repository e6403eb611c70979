#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>
#include <c10/core/Stream.h>
#include <c10/core/StreamGuard.h>

#include <chrono>
#include <memory>
#include <optional>

// A GPU's queues of work, through c10's interfaces for any device. The host does its work at once, so there they are
// trivial, and the code that uses them is the same.

namespace convoy::aten {

/// A place in a Stream. Any thread may ask about it.
class Mark {
 public:
  /// Whether all the work before it is done.
  bool has_passed() const { return !event_ || event_->query(); }
  /// Sleeps until then, where CUDA's own wait would spin.
  void wait() const;
  /// Both must have passed.
  double seconds_to(const Mark& later) const;

 private:
  friend class Stream;

  std::shared_ptr<c10::Event> event_;
  std::chrono::steady_clock::time_point made_ = std::chrono::steady_clock::now();
};

class Stream {
 public:
  /// The one on which ATen computes unless it is told otherwise.
  static Stream main_of(c10::Device device);
  /// Another, whose work goes first.
  static Stream beside(c10::Device device);

  /// Makes its device that of the calling thread. A new thread has GPU 0, and would open a context there as soon as it
  /// dropped a Mark.
  void select_device() const;

  Mark mark() const;
  /// Holds the later work of this stream back until the mark has passed. The host does not wait.
  void follow(const Mark& mark) const;
  /// Keeps the allocator from reusing the tensor's memory, which belongs to another stream, while this one needs it.
  void borrow(const at::Tensor& tensor) const;

  /// Calls `body`, and puts its work on this stream.
  template <typename Body>
  void queue(const Body& body) const {
    const c10::OptionalStreamGuard guard(stream_);
    body();
  }

 private:
  std::optional<c10::Stream> stream_;
};

}  // namespace convoy::aten
