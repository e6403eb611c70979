#include "storage/remote/store.h"

#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <ranges>
#include <vector>

#include "core/error.h"
#include "storage/remote/s3.h"
#include "storage/remote/webhdfs.h"
#include "storage/uri.h"

namespace convoy::remote {
namespace {

std::string key_of(std::string_view path, const std::string& uri) {
  std::vector<std::string_view> names;
  for (const auto part : std::views::split(path, '/')) {
    const std::string_view name(part.begin(), part.end());
    if (name == "..") {
      if (names.empty()) throw InputError("{}: leads above the root", uri);
      names.pop_back();
    } else if (!name.empty() && name != ".") {
      names.push_back(name);
    }
  }
  return fmt::to_string(fmt::join(names, "/"));
}

Store& store_for(const std::string& scheme, const std::string& authority) {
  static std::mutex mutex;
  // Never destroyed, since staging threads use them until the very end.
  static auto& stores = *new std::map<std::pair<std::string, std::string>, std::unique_ptr<Store>>;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Store>& store = stores[{scheme, authority}];
  if (!store) store = scheme == "s3" ? open_s3(authority) : open_webhdfs(scheme, authority);
  return *store;
}

}  // namespace

Content content_of(std::string_view bytes) {
  return {std::ssize(bytes), [bytes](int64_t offset, std::span<char> piece) {
            std::ranges::copy(bytes.substr(offset, piece.size()), piece.begin());
          }};
}

Object Object::at(const std::filesystem::path& uri) {
  const std::string text = path_of(uri.native());
  const std::string scheme = text.substr(0, text.find(':'));
  std::string_view path = std::string_view(text).substr(scheme.size() + 1);
  std::string authority;
  if (path.starts_with("//")) {
    authority = path.substr(2, path.find('/', 2) - 2);
    path.remove_prefix(2 + authority.size());
  }
  return {{text, key_of(path, text)},
          in_context(text, [&] { return &store_for(scheme == "s3a" ? "s3" : scheme, authority); })};
}

uint64_t hash_of(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

void throw_changed(const std::string& name) {
  throw RunError("{}: was changed or removed while it was being read", name);
}

}  // namespace convoy::remote
