#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// A remote URI travels unchanged in a std::filesystem::path, and all of storage/ takes either kind. `/`, filename(),
// extension() and parent_path() work on one. The standard library's operations on files, and its normal forms, do not.

namespace convoy {

/// The file that a path or a URI names. Throws an InputError if its scheme is not supported, or if it holds a password.
std::filesystem::path path_of(std::string_view uri);

/// Whether it is in HDFS or S3.
bool is_remote(const std::filesystem::path& path);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// Where `entry` leads from `folder`: it may be relative, absolute or a URI.
std::filesystem::path path_from(const std::filesystem::path& folder, std::string_view entry);

/// The folder that holds a file, as an absolute path or a URI, and then each one above that.
std::vector<std::filesystem::path> folders_above(const std::filesystem::path& file);

/// The parts of a list that commas separate; or the whole, if a file has that name.
std::vector<std::string> split_uris(const std::string& list);

}  // namespace convoy
