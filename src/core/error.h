#pragma once

#include <fmt/format.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace convoy {

/// What the user gave is wrong: a file, a flag, a record. Running again would not help. Exit status 2.
class InputError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The input was acceptable, but the run failed: a full disk, a lost rank, a loss that is not finite. Exit status 1.
class RunError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit RunError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A loss or a weight is not finite. A restart would only arrive there again.
class DivergedError : public RunError {
 public:
  using RunError::RunError;
};

/// Calls `body`, and puts "`where`: " before the message of an InputError that it throws.
template <typename Body>
decltype(auto) in_context(std::string_view where, Body&& body) {
  try {
    return std::forward<Body>(body)();
  } catch (const InputError& error) {
    if (where.empty()) throw;
    throw InputError("{}: {}", where, error.what());
  }
}

/// Takes one line about something that was ignored, changed or decided on the user's behalf. Libraries never print.
using Notify = std::function<void(const std::string&)>;

inline void ignore_notice(const std::string& /*notice*/) {}

}  // namespace convoy
