#include "launch/attempt.h"

#include <charconv>

#include "core/environment.h"

namespace convoy {

Attempt current_attempt() {
  const auto read = [](const char* name, auto& number) {
    const std::string text = environment::variable(name);
    std::from_chars(text.data(), text.data() + text.size(), number);
  };
  Attempt attempt = {.job = environment::variable("CONVOY_JOB")};
  read("CONVOY_ATTEMPT", attempt.number);
  read("CONVOY_RESTARTS", attempt.restarts);
  read("CONVOY_ELAPSED", attempt.elapsed);
  return attempt;
}

}  // namespace convoy
