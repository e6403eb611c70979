#include "advise/tune/preset.h"

namespace convoy::tune {

std::optional<std::string> value_of_flag(const Words& words, std::string_view flag) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == flag && i + 1 < words.size()) return words[i + 1];
    if (words[i].starts_with(fmt::format("{}=", flag))) return words[i].substr(flag.size() + 1);
  }
  return std::nullopt;
}

}  // namespace convoy::tune
