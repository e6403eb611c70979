#pragma once

#include <memory>
#include <string>

#include "storage/remote/store.h"

namespace convoy::remote {

/// HDFS through its REST interface, which needs neither libhdfs nor a JVM. See find_name_nodes() for the arguments.
std::unique_ptr<Store> open_webhdfs(const std::string& scheme, const std::string& authority);

}  // namespace convoy::remote
