#include "storage/remote/s3_settings.h"

#include <algorithm>
#include <map>
#include <vector>

#include "core/environment.h"
#include "core/error.h"
#include "core/words.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/remote/http.h"
#include "storage/text.h"
#include "storage/uri.h"

namespace convoy::remote {
namespace {

using Section = std::map<std::string, std::string>;

constexpr int64_t kMaxFileBytes = 16 << 20;

/// What one source of settings gives.
struct Layer {
  std::string origin, key, secret, token, region, endpoint;
  std::string unsupported;  ///< A way to get keys that it names in their place.
};

std::string first_of(std::initializer_list<std::string> values) {
  const auto* found = std::ranges::find_if_not(values, &std::string::empty);
  return found != values.end() ? *found : "";
}

/// Adds what stands under [heading] in one of AWS's files. Returns whether there is such a heading.
bool read_section(const char* chosen_by, const char* name, const std::string& heading, Section& section) {
  const std::string file =
      first_of({environment::variable(chosen_by), environment::variable("HOME") + "/.aws/" + name});
  if (is_remote(file) || !is_file(file)) return false;
  std::string text = read_file(file, kMaxFileBytes);
  if (text.find('\0') != std::string::npos) throw InputError("{}: it is not text in UTF-8", file);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());

  bool found = false;
  bool inside = false;
  for (const std::string_view line : words_of(text, "\r\n")) {
    if (line.starts_with('[')) {
      inside = trimmed(line.substr(1, line.find(']') - 1)) == heading;
      found |= inside;
    } else if (const size_t equals = line.find('='); inside && equals != std::string::npos) {
      // The key of a comment starts with # or ;, and is never asked for.
      section[lower_case(trimmed(line.substr(0, equals)))] = trimmed(line.substr(equals + 1));
    }
  }
  return found;
}

Layer profile_layer(const std::string& named) {
  const std::string name = first_of({named, "default"});
  Section section;
  bool found = read_section("AWS_CONFIG_FILE", "config", name == "default" ? name : "profile " + name, section);
  found |= read_section("AWS_SHARED_CREDENTIALS_FILE", "credentials", name, section);
  if (!found && !named.empty()) throw InputError("AWS_PROFILE is {:?}, but AWS's files have no such profile", name);
  Layer layer{.origin = fmt::format("AWS's profile {:?}", name),
              .key = section["aws_access_key_id"],
              .secret = section["aws_secret_access_key"],
              .token = section["aws_session_token"],
              .region = section["region"],
              .endpoint = section["endpoint_url"]};
  for (const char* way : {"role_arn", "sso_session", "sso_start_url", "credential_process"}) {
    if (section.contains(way)) layer.unsupported = way;
  }
  return layer;
}

Layer environment_layer() {
  return {
      .origin = "the environment",
      .key = environment::variable("AWS_ACCESS_KEY_ID"),
      .secret = environment::variable("AWS_SECRET_ACCESS_KEY"),
      .token = environment::variable("AWS_SESSION_TOKEN"),
      .region = first_of({environment::variable("AWS_REGION"), environment::variable("AWS_DEFAULT_REGION")}),
      .endpoint = first_of({environment::variable("AWS_ENDPOINT_URL_S3"), environment::variable("AWS_ENDPOINT_URL")})};
}

Layer hadoop_layer(const HadoopConfig& hadoop, const std::string& prefix) {
  return {.origin = prefix + "* in " + hadoop.folder().string(),
          .key = hadoop.get(prefix + "access.key"),
          .secret = hadoop.get(prefix + "secret.key"),
          .token = hadoop.get(prefix + "session.token"),
          .region = hadoop.get(prefix + "endpoint.region"),
          .endpoint = hadoop.get(prefix + "endpoint")};
}

void expect_usable_keys(const Layer& layer) {
  if (!layer.unsupported.empty()) {
    throw InputError("{} has {}, which is not supported; take its keys from `aws configure export-credentials`",
                     layer.origin, layer.unsupported);
  }
  if (layer.key.empty() || layer.secret.empty()) {
    throw InputError("{} gives only one of an access key and its secret", layer.origin);
  }
  const auto is_plain = [](unsigned char c) { return std::isgraph(c) != 0; };
  if (!std::ranges::all_of(layer.key + layer.token, is_plain)) {
    throw InputError("the access key or the session token from {} holds a blank or an unusual character", layer.origin);
  }
}

std::string endpoint_url(std::string endpoint, bool https) {
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (endpoint.find("://") == std::string::npos) endpoint.insert(0, https ? "https://" : "http://");
  const bool is_web = endpoint.starts_with("https://") || endpoint.starts_with("http://");
  if (is_web && escaped(endpoint, ":/[]") == endpoint) return endpoint;
  throw InputError("the endpoint for S3 must be like https://HOST:PORT, with no user or password");
}

}  // namespace

S3Settings::S3Settings(std::string bucket_name, const HadoopConfig& hadoop) : bucket(std::move(bucket_name)) {
  if (bucket.empty() || escaped(bucket) != bucket) throw InputError("it names no bucket; write s3://BUCKET/PATH");
  const std::string own = fmt::format("fs.s3a.bucket.{}.", bucket);
  const auto option = [&](const std::string& name) {
    return first_of({hadoop.get(own + name), hadoop.get("fs.s3a." + name)});
  };

  const std::string profile = environment::variable("AWS_PROFILE");
  std::vector layers{hadoop_layer(hadoop, own), environment_layer(), hadoop_layer(hadoop, "fs.s3a."),
                     profile_layer(profile)};
  if (!profile.empty()) std::swap(layers[2], layers[3]);
  for (const Layer& layer : layers) {
    if (region.empty()) region = layer.region;
    if (endpoint.empty()) endpoint = layer.endpoint;
    if (!key.empty() || (layer.key.empty() && layer.secret.empty() && layer.unsupported.empty())) continue;
    expect_usable_keys(layer);
    key = layer.key;
    secret = layer.secret;
    token = layer.token;
    origin = layer.origin;
  }

  if (region.empty()) region = "us-east-1";
  if (escaped(region) != region) throw InputError("{:?} is not a region", region);
  if (!endpoint.empty()) endpoint = endpoint_url(endpoint, option("connection.ssl.enabled") != "false");
  // AWS's certificates do not cover a bucket's name that has dots, and other servers seldom have a name for each.
  const std::string style = option("path.style.access");
  is_path_style = style.empty() ? !endpoint.empty() || bucket.find('.') != std::string::npos : style == "true";
}

std::string S3Settings::bucket_url() const {
  const char* country = region.starts_with("cn-") ? ".cn" : "";
  std::string url = endpoint.empty() ? fmt::format("https://s3.{}.amazonaws.com{}", region, country) : endpoint;
  return is_path_style ? url + '/' + bucket : url.insert(url.find("://") + 3, bucket + '.');
}

}  // namespace convoy::remote
