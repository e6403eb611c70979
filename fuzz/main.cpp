// The target of libFuzzer. fuzz/run says which parser, and where it may write.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "parsers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  using convoy::fuzz::Parser;
  static const char* const name = std::getenv("FUZZ_PARSER");
  static const char* const folder = std::getenv("FUZZ_FOLDER");
  const auto parsers = convoy::fuzz::parsers();
  const auto parser = std::ranges::find(parsers, name != nullptr ? name : "", &Parser::name);
  if (parser == parsers.end() || folder == nullptr) std::abort();
  parser->accepts({reinterpret_cast<const char*>(bytes), count}, folder);
  return 0;
}
