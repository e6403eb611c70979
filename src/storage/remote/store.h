#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace convoy::remote {

struct Status {
  enum class Kind : uint8_t { absent, file, folder };

  Kind kind = Kind::absent;
  int64_t size = 0;
  uint64_t version = 0;  ///< A hash of whatever changes with a file's content.

  bool operator==(const Status&) const = default;
};

/// Fills the bytes from that offset.
using Reader = std::function<void(int64_t offset, std::span<char> bytes)>;

/// What is to be sent. It may be read more than once.
struct Content {
  int64_t size = 0;
  Reader read;
};

/// The bytes must outlive the result.
Content content_of(std::string_view bytes);

enum class IfExists : uint8_t { replace, keep };

struct Place {
  std::string uri;  ///< As the user wrote it, for messages.
  std::string key;  ///< From the store's root, with no slash at either end, and no "." or "..".
};

/// One HDFS cluster or one bucket, for any thread. Passing faults are retried. What is denied is an InputError, and
/// other failures are RunErrors; both name the URI, and neither holds a secret.
class Store {
 public:
  using Visit = std::function<void(std::string name, const Status& status)>;

  virtual ~Store() = default;

  /// If not, a folder is only what the names of its files share.
  virtual bool has_folders() const = 0;

  virtual Status status(const Place& place) = 0;
  /// A folder that is absent has no entries.
  virtual void list(const Place& folder, const Visit& visit) = 0;
  /// Gives all the bytes, and of the version that `expected` describes, or throws.
  virtual void read(const Place& file, const Status& expected, int64_t offset, std::span<char> bytes) = 0;
  /// The file appears whole or not at all, with the folders above it.
  virtual void write(const Place& file, const Content& content, IfExists if_exists) = 0;
  /// A file or an empty folder, if it is there.
  virtual void remove(const Place& place) = 0;
};

/// A place, and the store that it is in.
struct Object : Place {
  Store* store = nullptr;  ///< It lasts as long as the process.

  /// Asks no server. Throws an InputError if the URI or the configuration is wrong.
  static Object at(const std::filesystem::path& uri);

  Status status() const { return store->status(*this); }
  void remove() const { store->remove(*this); }
};

uint64_t hash_of(std::string_view text);

/// Throws the RunError for a file that is no longer the one that was opened.
[[noreturn]] void throw_changed(const std::string& name);

}  // namespace convoy::remote
