#pragma once

#include <filesystem>
#include <string_view>

namespace convoy {

/// The file that a path or a file: URI names. Throws an InputError on any other scheme, such as hdfs:// or s3://.
std::filesystem::path local_path(std::string_view uri);

}  // namespace convoy
