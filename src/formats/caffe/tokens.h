#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "formats/caffe/findings.h"

namespace convoy::caffe {

struct Token {
  enum class Kind : uint8_t { end, word, number, string, symbol };

  Kind kind = Kind::end;
  std::string text;  ///< Of a string, without its quotes and escapes.
};

/// Formats as the user wrote it, within reason.
std::string format_as(const Token& token);

/// The tokens of protobuf's text format, one at a time. Text that has no such reading fails `findings`.
class Tokens {
 public:
  /// `start` is the first line of a file, or a source without lines. The text must outlive this.
  Tokens(std::string_view text, Location start, Findings& findings);
  ~Tokens();

  const Token& peek() const { return next_; }
  Token take();
  bool at(std::string_view symbol) const { return next_.kind == Token::Kind::symbol && next_.text == symbol; }
  bool take_if(std::string_view symbol);

  /// Where the next token is.
  Location location() const;
  /// Fails because the next token is not `what`.
  [[noreturn]] void expected(std::string_view what) const;

 private:
  struct Scanner;

  [[noreturn]] void fail_to_scan() const;

  std::string_view text_;
  Location start_;
  Findings& findings_;
  std::unique_ptr<Scanner> scanner_;
  Token next_;
};

}  // namespace convoy::caffe
