#include "storage/staging/known_files.h"

#include <xxhash.h>

#include <mutex>
#include <shared_mutex>
#include <unordered_map>

namespace convoy::staging {
namespace {

struct Key {
  explicit Key(const std::filesystem::path& path) : hash(XXH3_128bits(path.c_str(), path.native().size())) {}
  bool operator==(const Key& other) const { return XXH128_isEqual(hash, other.hash) != 0; }

  XXH128_hash_t hash;
};

struct Hash {
  size_t operator()(const Key& key) const noexcept { return key.hash.low64; }
};

struct Known {
  std::shared_mutex mutex;
  std::unordered_map<Key, remote::Status, Hash> statuses;
};

Known& known() {
  static Known& one = *new Known;  // Never destroyed, as is all that staging threads use.
  return one;
}

}  // namespace

std::optional<remote::Status> recall(const std::filesystem::path& path) {
  const std::shared_lock lock(known().mutex);
  const auto found = known().statuses.find(Key(path));
  return found != known().statuses.end() ? std::optional(found->second) : std::nullopt;
}

remote::Status remember(const std::filesystem::path& path, const remote::Status& status) {
  if (status.kind == remote::Status::Kind::absent) return status;
  const std::scoped_lock lock(known().mutex);
  return known().statuses.emplace(Key(path), status).first->second;
}

remote::Status remote_status(const std::filesystem::path& uri, Use use) {
  if (use == Use::once) return remote::Object::at(uri).status();
  const std::optional<remote::Status> status = recall(uri);
  return status ? *status : remember(uri, remote::Object::at(uri).status());
}

}  // namespace convoy::staging
