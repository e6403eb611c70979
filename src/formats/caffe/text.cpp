#include "formats/caffe/text.h"

#include <utility>

#include "core/error.h"
#include "core/words.h"
#include "storage/input_file.h"
#include "storage/text.h"

namespace convoy::caffe {

std::optional<std::string> read_text(const std::filesystem::path& file) {
  std::string bytes = InputFile(file).head(kMaxTextBytes + 1);
  const bool too_large = bytes.size() > kMaxTextBytes;
  std::optional<std::string> text = decode_text(std::move(bytes));
  if (text && too_large) throw InputError("{}: it is beyond the limit of {} MiB", file.string(), kMaxTextBytes >> 20);
  return text;
}

bool same_word(std::string_view a, std::string_view b) {
  const auto folded = [](std::string_view name) {
    std::string word = lower_case(name);
    std::erase(word, '_');
    return word;
  };
  return folded(a) == folded(b);
}

}  // namespace convoy::caffe
