#include "launch/attempt.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

namespace convoy {
namespace {

std::string_view text_of(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? text : "";
}

}  // namespace

Attempt current_attempt() {
  const auto read = [](std::string_view text, auto& number) {
    std::from_chars(text.data(), text.data() + text.size(), number);
  };
  Attempt attempt = {.job = std::string(text_of("CONVOY_JOB"))};
  read(text_of("CONVOY_ATTEMPT"), attempt.number);
  read(text_of("CONVOY_RESTARTS"), attempt.restarts);
  read(text_of("CONVOY_ELAPSED"), attempt.elapsed);
  return attempt;
}

}  // namespace convoy
