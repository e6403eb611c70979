#include "storage/uri.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "core/error.h"

namespace convoy {
namespace {

/// What stands before "://", or nothing if that is no scheme.
std::string_view scheme_of(std::string_view uri) {
  const size_t end = uri.find("://");
  if (end == std::string_view::npos) return {};
  const std::string_view scheme = uri.substr(0, end);
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '-'; };
  return std::ranges::all_of(scheme, allowed) ? scheme : std::string_view();
}

}  // namespace

std::filesystem::path local_path(std::string_view uri) {
  if (uri.empty()) throw InputError("a path is empty");
  if (uri.find('\0') != std::string_view::npos) throw InputError("the path {:?} holds a null character", uri);

  // Hadoop writes file:/a and file:///a for the same file.
  if (uri.starts_with("file:///")) return uri.substr(std::string_view("file://").size());
  if (uri.starts_with("file://")) throw InputError("{}: a file: URI takes an absolute path, as in file:///data", uri);
  if (uri.starts_with("file:/")) return uri.substr(std::string_view("file:").size());

  if (const std::string_view scheme = scheme_of(uri); !scheme.empty()) {
    throw InputError("{}: {}:// is not supported; use a local or mounted file system", uri, scheme);
  }
  return uri;
}

std::vector<std::string> split_uris(const std::string& list) {
  std::error_code ignored;
  if (std::filesystem::exists(list, ignored)) return {list};
  std::vector<std::string> uris;
  for (const auto uri : std::views::split(list, ',')) uris.emplace_back(uri.begin(), uri.end());
  return uris;
}

}  // namespace convoy
