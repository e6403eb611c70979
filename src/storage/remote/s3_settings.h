#pragma once

#include <string>

#include "storage/remote/hadoop_config.h"

namespace convoy::remote {

/// How to reach a bucket, from the environment, AWS's files and Hadoop's fs.s3a settings. No service is asked.
struct S3Settings {
  /// Throws an InputError, which shows no secret, if what is given is incomplete or of a kind that is not supported.
  S3Settings(std::string bucket_name, const HadoopConfig& hadoop);

  /// Without a slash at its end.
  std::string bucket_url() const;

  std::string bucket;
  std::string key, secret, token;  ///< Without a key, requests are anonymous.
  std::string origin;              ///< Where those were found.
  std::string region;
  std::string endpoint;  ///< A URL. Empty for AWS.
  bool is_path_style = false;
};

}  // namespace convoy::remote
