#pragma once

#include <string>
#include <vector>

#include "storage/remote/hadoop_config.h"

namespace convoy::remote {

/// The NameNodes behind a URI, of which one is active.
struct NameNodes {
  std::vector<std::string> urls;      ///< As "https://host:9871".
  std::vector<std::string> services;  ///< What a delegation token for them may be labelled with.
};

/// `scheme` is hdfs, webhdfs or swebhdfs. `authority` is a nameservice, an address, or empty for fs.defaultFS. Throws
/// an InputError if the configuration does not tell.
NameNodes find_name_nodes(const HadoopConfig& config, std::string scheme, std::string authority);

}  // namespace convoy::remote
