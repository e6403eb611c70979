#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "checkpoint/safetensors_header.h"

// Private to this folder, since the JSON library is slow to compile.

namespace convoy {

using Json = nlohmann::json;

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string dump_json(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Parses `text` and returns what `decode` makes of it. Text that is not JSON, nests deeply, or lacks what `decode`
/// looks for is a DamagedFile whose message starts with `what`.
template <typename Decode>
auto decode_json(std::string_view text, std::string_view what, Decode&& decode) {
  constexpr int kMaxDepth = 8;
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') quoted = !quoted;
    if (quoted && c == '\\') ++i;
    if (!quoted && (c == ']' || c == '}')) --depth;
    if (!quoted && (c == '[' || c == '{') && ++depth > kMaxDepth) {
      throw DamagedFile("{} is damaged: it nests more than {} deep", what, kMaxDepth);
    }
  }
  try {
    return std::forward<Decode>(decode)(Json::parse(text));
  } catch (const Json::parse_error& error) {
    throw DamagedFile("{} is damaged: it is not JSON at byte {}", what, error.byte);
  } catch (const Json::exception& error) {
    throw DamagedFile("{} is damaged: {:.200}", what, error.what());
  }
}

/// Throws an InputError, not a DamagedFile, if a later release wrote this version.
inline void expect_version(int64_t found, int64_t known, std::string_view what) {
  if (found < 1) throw DamagedFile("{} is damaged: it has no valid format version", what);
  if (found > known) {
    throw InputError("{} has format version {}, and this release reads up to version {}; use a later release of Convoy",
                     what, found, known);
  }
}

}  // namespace convoy
