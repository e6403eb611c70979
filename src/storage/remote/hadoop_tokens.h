#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::remote {

/// One of Hadoop's delegation tokens.
struct Token {
  std::string identifier;
  std::string password;
  std::string kind;
  std::string service;

  /// As WebHDFS takes it. It is a secret.
  std::string for_url() const;
};

/// The content of a file such as YARN gives a container, in the Writable or the protobuf format. Throws an InputError
/// on anything else.
std::vector<Token> parse_tokens(std::string_view file);

/// The token for HDFS that has one of these services. A host's name also stands for its addresses, as Hadoop labels
/// tokens with those.
std::optional<Token> choose_token(std::span<const Token> tokens, std::span<const std::string> services);

}  // namespace convoy::remote
