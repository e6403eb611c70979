#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

// Files and folders, local or remote (uri.h). Links are followed. Where a server refuses to answer, these throw an
// InputError, and where it cannot be reached a RunError: neither is taken for a file that is absent.

namespace convoy {

/// What a file is looked at for.
enum class Use : uint8_t {
  once,  ///< It is seen as it is now.
  data,  ///< It will be read again and again. If it is remote or on a network mount, the process goes on seeing the
         ///< version that it saw first, and reads it through the host's cache.
};

bool is_there(const std::filesystem::path& path, Use use = Use::once);
/// A regular one.
bool is_file(const std::filesystem::path& path, Use use = Use::once);
bool is_folder(const std::filesystem::path& path, Use use = Use::once);
/// For guessing where a file lies: a place that may not be looked at has none.
bool is_visible(const std::filesystem::path& path, Use use = Use::once);
/// Whether both exist, and are one.
bool same_file(const std::filesystem::path& a, const std::filesystem::path& b);

struct FolderEntry {
  std::string name;
  bool is_folder = false;
};

/// In no particular order. A folder that is absent has no entries. Throws an InputError if it cannot be listed.
void for_each_entry(const std::filesystem::path& folder, Use use, const std::function<void(FolderEntry)>& visit);
std::vector<FolderEntry> list_folder(const std::filesystem::path& folder);

/// What matches a pattern of the shell's, with *, ? and [...], in no particular order.
std::vector<std::filesystem::path> match_pattern(const std::string& pattern);

/// Removes a file or an empty folder, if it can. Never throws.
void discard_file(const std::filesystem::path& path) noexcept;
/// Replaces `to`, whose folder must exist. Throws a RunError on failure.
void move_file(const std::filesystem::path& from, const std::filesystem::path& to);
/// Likewise, through an AtomicFile.
void copy_atomically(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace convoy
