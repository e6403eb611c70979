#pragma once

#include <cstdint>
#include <string>

namespace convoy {

/// How a command ended.
struct Verdict {
  int status = 0;
  std::string output;  ///< For standard output.
};

/// Why a rank, or a job, did not finish. Only after the first kind could another attempt do better.
struct Failure {
  enum class Kind : uint8_t { run, input, diverged };

  Kind kind = Kind::run;
  std::string message;

  bool operator==(const Failure&) const = default;
};

}  // namespace convoy
