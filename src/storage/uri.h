#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// The file that a path or a file: URI names. Throws an InputError on any other scheme, such as hdfs:// or s3://.
std::filesystem::path local_path(std::string_view uri);

/// The parts of a list that commas separate; or the whole, if a file has that name.
std::vector<std::string> split_uris(const std::string& list);

}  // namespace convoy
