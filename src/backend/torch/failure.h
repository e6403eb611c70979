#pragma once

#include <c10/util/Exception.h>
#include <fmt/format.h>

#include <string_view>

#include "core/error.h"

namespace convoy::aten {

/// Calls `body`, and turns what libtorch throws into an error that speaks of `where` and has no backtrace.
template <typename Where, typename Body>
decltype(auto) explaining_failure(const Where& where, const Body& body) {
  try {
    return body();
  } catch (const c10::OutOfMemoryError& error) {
    // libtorch's figures are its first sentences. The rest is advice for Python programs.
    const std::string_view text = error.what_without_backtrace();
    constexpr std::string_view kLastWords = " is free";
    const size_t last = text.find(kLastWords);
    throw InputError(
        "{}: the GPU's memory does not suffice. Use a smaller --batch (with --set iter_size=N for the same global "
        "batch), --precision bf16, or a GPU that no other job is using. {}",
        where, last == text.npos ? text : text.substr(0, last + kLastWords.size()));
  } catch (const c10::Error& error) {
    // The host's allocator has no type of its own for this.
    if (std::string_view(error.what_without_backtrace()).find("can't allocate memory") != std::string_view::npos) {
      throw InputError("{}: the host's memory does not suffice. Use a smaller --batch", where);
    }
    throw RunError("{}: libtorch failed: {}", where, error.what_without_backtrace());
  }
}

}  // namespace convoy::aten
