#include "storage/uri.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

#include "core/error.h"
#include "core/words.h"
#include "storage/files.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;

constexpr auto kRemoteSchemes = std::to_array<std::string_view>({"hdfs", "webhdfs", "swebhdfs", "s3", "s3a"});

/// What stands before "://", or nothing if that is no scheme.
std::string_view scheme_of(std::string_view uri) {
  const size_t end = uri.find("://");
  if (end == std::string_view::npos) return {};
  const std::string_view scheme = uri.substr(0, end);
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '-'; };
  return std::ranges::all_of(scheme, allowed) ? scheme : std::string_view();
}

/// Hadoop once took s3a://KEY:SECRET@bucket, with any character in the secret. The message must not repeat it.
void expect_no_password(std::string_view uri, std::string_view scheme) {
  const std::string_view rest = uri.substr(scheme.size() + 3);
  const std::string_view authority = rest.substr(0, rest.find('/'));
  if (authority.find_first_of(scheme.starts_with("s3") ? ":@" : "@") == std::string_view::npos) return;
  throw InputError("a URI that starts with {}:// must hold no user or password{}", scheme,
                   scheme.starts_with("s3") ? ", and no port; see docs/storage.md for keys and endpoints" : "");
}

}  // namespace

fs::path path_of(std::string_view uri) {
  if (uri.empty()) throw InputError("a path is empty");
  if (uri.find('\0') != std::string_view::npos) throw InputError("the path {:?} holds a null character", uri);

  // Hadoop writes file:/a and file:///a for the same file.
  if (uri.starts_with("file:///")) return uri.substr(std::string_view("file://").size());
  if (uri.starts_with("file://")) throw InputError("{}: a file: URI takes an absolute path, as in file:///data", uri);
  if (uri.starts_with("file:/")) return uri.substr(std::string_view("file:").size());

  const std::string_view scheme = scheme_of(uri);
  if (scheme.empty()) return uri;
  expect_no_password(uri, scheme);
  if (std::ranges::count(kRemoteSchemes, scheme) == 0) {
    throw InputError("{}: {}:// is not supported; use hdfs://, s3://, or a local or mounted file system", uri, scheme);
  }
  return uri;
}

/// The parent_path() of hdfs:///a is "hdfs:".
bool is_remote(const fs::path& path) {
  const std::string_view text = path.native();
  const std::string_view first = text.substr(0, text.find('/'));
  return first.ends_with(':') && std::ranges::count(kRemoteSchemes, first.substr(0, first.size() - 1)) > 0;
}

fs::path path_from(const fs::path& folder, std::string_view entry) {
  return is_remote(entry) || entry.starts_with("file:/") ? path_of(entry) : folder / entry;
}

std::vector<fs::path> folders_above(const fs::path& file) {
  std::vector<fs::path> folders;
  if (is_remote(file)) {
    const std::string& uri = file.native();
    const size_t colon = uri.find(':');
    const size_t root = uri.substr(colon).starts_with("://") ? uri.find('/', colon + 3) : colon + 1;
    for (size_t end = uri.rfind('/'); end != std::string::npos && end >= root; end = uri.rfind('/', end - 1)) {
      folders.emplace_back(uri.substr(0, end == root ? end + 1 : end));
    }
    return folders;
  }
  std::error_code ignored;
  folders.push_back(fs::absolute(file, ignored).lexically_normal().parent_path());
  while (folders.back().has_relative_path()) folders.push_back(folders.back().parent_path());
  return folders;
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().native()); }

std::vector<std::string> split_uris(const std::string& list) {
  if (list.find(',') != std::string::npos && is_visible(list)) return {list};
  std::vector<std::string> uris;
  for (const auto uri : std::views::split(list, ',')) uris.emplace_back(uri.begin(), uri.end());
  return uris;
}

}  // namespace convoy
