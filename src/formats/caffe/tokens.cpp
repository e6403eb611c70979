#include "formats/caffe/tokens.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <array>
#include <cctype>
#include <utility>

#include "storage/text.h"

namespace convoy::caffe {

using google::protobuf::io::Tokenizer;

namespace {

constexpr auto kRewordings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"non ascii", "only strings and comments may go beyond ASCII"},
    {"Multiline strings", "a string lacks its closing quotation mark"},
    {"line boundaries", "a string lacks its closing quotation mark"},
    {"end of string", "a string lacks its closing quotation mark"},
    {"escape sequence", R"(a string has a stray \; write \\, or / in a path)"},
});

Token to_token(const Tokenizer::Token& token) {
  switch (token.type) {
    case Tokenizer::TYPE_IDENTIFIER:
      return {Token::Kind::word, token.text};
    case Tokenizer::TYPE_INTEGER:
    case Tokenizer::TYPE_FLOAT:
      return {Token::Kind::number, token.text};
    case Tokenizer::TYPE_STRING: {
      std::string content;
      Tokenizer::ParseString(token.text, &content);
      return {Token::Kind::string, content};
    }
    case Tokenizer::TYPE_SYMBOL:
      return {Token::Kind::symbol, token.text};
    default:
      return {};
  }
}

/// Without its comment. Lines count from 0.
std::string_view line_of(std::string_view text, int line) {
  for (; line > 0; --line) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find_first_of("#\n"));
}

}  // namespace

std::string format_as(const Token& token) {
  constexpr size_t kMaxShown = 40;
  if (token.kind == Token::Kind::end) return "the end";
  if (token.kind == Token::Kind::string) return fmt::format("{:?}", token.text.substr(0, kMaxShown));
  return token.kind == Token::Kind::symbol ? fmt::format("'{}'", token.text) : token.text.substr(0, kMaxShown);
}

/// Protobuf's tokenizer, and the first error that it met.
struct Tokens::Scanner final : google::protobuf::io::ErrorCollector {
  explicit Scanner(std::string_view text) : input(text.data(), static_cast<int>(text.size())), tokenizer(&input, this) {
    tokenizer.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
    tokenizer.set_allow_f_after_float(true);
  }

  void RecordError(int line, int /*column*/, absl::string_view message) override {
    if (!error.empty()) return;
    error = message;
    error_line = line;
  }

  std::string error;
  int error_line = 0;
  google::protobuf::io::ArrayInputStream input;
  Tokenizer tokenizer;
};

Tokens::Tokens(std::string_view text, Location start, Findings& findings)
    : text_(text), start_(std::move(start)), findings_(findings), scanner_(std::make_unique<Scanner>(text)) {
  take();
}

Tokens::~Tokens() = default;

Token Tokens::take() {
  const bool more = scanner_->tokenizer.Next();
  if (!scanner_->error.empty()) fail_to_scan();
  return std::exchange(next_, more ? to_token(scanner_->tokenizer.current()) : Token{});
}

bool Tokens::take_if(std::string_view symbol) {
  if (!at(symbol)) return false;
  take();
  return true;
}

Location Tokens::location() const {
  return {start_.source, start_.line == 0 ? 0 : start_.line + scanner_->tokenizer.current().line};
}

void Tokens::expected(std::string_view what) const {
  const std::string_view hint = at("/") ? "; comments begin with #" : "";
  findings_.fail(location(), fmt::format("expected {}, but found {}{}", what, next_, hint));
}

void Tokens::fail_to_scan() const {
  const Location where{start_.source, start_.line == 0 ? 0 : start_.line + scanner_->error_line};
  if (const auto lookalike = find_lookalike(line_of(text_, scanner_->error_line))) {
    findings_.fail(where, fmt::format("this line has {}", *lookalike));
  }
  std::string error = scanner_->error;
  for (const auto& [protobufs, plainer] : kRewordings) {
    if (error.find(protobufs) != std::string::npos) findings_.fail(where, std::string(plainer));
  }
  if (error.ends_with('.')) error.pop_back();
  error.front() = static_cast<char>(std::tolower(error.front()));
  findings_.fail(where, error);
}

}  // namespace convoy::caffe
