#pragma once

#include <cstddef>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/remote/store.h"

namespace convoy::remote {

struct Request {
  std::string method = "GET";
  std::string url;
  std::vector<std::string> headers;
  std::string_view body;            ///< Of a PUT or a POST.
  const Content* upload = nullptr;  ///< In its place, for one that is too large for memory.
  std::span<char> into;             ///< Unless empty, it takes the body of a success.
  bool negotiates = false;          ///< By SPNEGO, from the Kerberos ticket cache.
  bool heeds_proxy = false;         ///< That of the environment.
  std::string authorities;          ///< A PEM file, in place of the host's.
  std::string region, key, secret;  ///< With a key, it is signed for S3.
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  std::string body;
  size_t received = 0;  ///< By `into`.

  bool ok() const { return status / 100 == 2; }
  /// Whether the status alone says that a later attempt may do.
  bool is_transient() const { return status == 408 || status == 429 || (status >= 500 && status != 501); }
  std::string header(const std::string& name) const;
};

/// Readies libcurl. Whoever joins threads at exit that use it must call this first.
void start_http();

/// One attempt, on a connection that the thread keeps. It follows no redirect. Throws a Transient if no whole answer
/// comes, and an InputError if the server cannot be trusted.
Response send(const Request& request);

/// Percent-encodes all but the unreserved characters, and those of `kept`.
std::string escaped(std::string_view text, std::string_view kept = {});

/// The first line of what a server says, made short and printable, and without these secrets.
std::string quotable(std::string text, std::initializer_list<std::string_view> secrets);

/// Whether it is HOST or HOST:PORT, and nothing that could bend a URL.
bool is_authority(std::string_view text);

}  // namespace convoy::remote
