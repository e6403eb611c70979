#include "formats/caffe/file_kind.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "formats/caffe/text.h"
#include "formats/caffe/tokens.h"

namespace convoy::caffe {

FileKind kind_of(const std::filesystem::path& file) {
  constexpr auto kNetFields = std::to_array<std::string_view>({"layer", "layers", "input"});
  constexpr auto kSolverFields =
      std::to_array<std::string_view>({"net", "net_param", "train_net", "train_net_param", "test_net", "test_iter",
                                       "base_lr", "lr_policy", "max_iter"});

  const std::optional<std::string> text = read_text(file);
  if (!text) return FileKind::binary;
  Findings findings;
  int depth = 0;
  for (Tokens tokens(*text, {file.string(), 1}, findings); tokens.peek().kind != Token::Kind::end; tokens.take()) {
    if (tokens.at("{") || tokens.at("<")) ++depth;
    if (tokens.at("}") || tokens.at(">")) --depth;
    if (depth != 0 || tokens.peek().kind != Token::Kind::word) continue;
    if (std::ranges::count(kNetFields, tokens.peek().text) > 0) return FileKind::net;
    if (std::ranges::count(kSolverFields, tokens.peek().text) > 0) return FileKind::solver;
  }
  return FileKind::net;
}

}  // namespace convoy::caffe
