#include "storage/remote/name_nodes.h"

#include <algorithm>

#include "core/error.h"
#include "storage/remote/http.h"

namespace convoy::remote {
namespace {

constexpr const char* kRpcKey = "dfs.namenode.rpc-address";
constexpr const char* kRpcPort = "8020";

struct Address {
  explicit Address(const std::string& text, const char* default_port) : host(text), port(default_port) {
    const size_t colon = text.rfind(':');
    if (colon == std::string::npos || text.ends_with(']')) return;
    host = text.substr(0, colon);
    port = text.substr(colon + 1);
  }

  std::string text() const { return host + ':' + port; }

  std::string host;
  std::string port;
};

void take_default(const HadoopConfig& config, std::string& scheme, std::string& authority) {
  std::string uri = config.get("fs.defaultFS");
  if (uri.empty()) uri = config.get("fs.default.name");
  const size_t mark = uri.find("://");
  const std::string own = uri.substr(0, mark);
  if (mark == std::string::npos || (own != "hdfs" && own != "webhdfs" && own != "swebhdfs")) {
    throw InputError(
        "it names no NameNode, and {} has no core-site.xml whose fs.defaultFS is in HDFS; set HADOOP_CONF_DIR, or "
        "write hdfs://HOST:PORT/PATH",
        config.folder().string());
  }
  scheme = own;
  authority = uri.substr(mark + 3, uri.find('/', mark + 3) - mark - 3);
}

/// What follows the names of the settings of each NameNode of a nameservice. None if `name` is no nameservice.
std::vector<std::string> suffixes_of(const HadoopConfig& config, const std::string& name) {
  std::vector<std::string> suffixes = config.items("dfs.ha.namenodes." + name);
  for (std::string& id : suffixes) id = fmt::format(".{}.{}", name, id);
  if (suffixes.empty() && std::ranges::count(config.items("dfs.nameservices"), name) > 0) return {'.' + name};
  return suffixes;
}

}  // namespace

NameNodes find_name_nodes(const HadoopConfig& config, std::string scheme, std::string authority) {
  if (authority.empty() && scheme != "hdfs")
    throw InputError("it names no NameNode; write {}://HOST:PORT/PATH", scheme);
  if (authority.empty()) take_default(config, scheme, authority);
  const bool names_rpc = scheme == "hdfs";
  const bool https = scheme == "swebhdfs" || (scheme == "hdfs" && config.get("dfs.http.policy") == "HTTPS_ONLY");
  const std::string protocol = https ? "https" : "http";
  const std::string web_key = fmt::format("dfs.namenode.{}-address", protocol);
  const char* web_port = https ? "9871" : "9870";

  NameNodes nodes;
  const auto add = [&](Address web, const Address& rpc) {
    if (web.host.empty() || web.host == "0.0.0.0") web.host = rpc.host;
    if (web.host.empty() || !is_authority(web.text())) {
      throw InputError("{:?} is not the address of a NameNode; see {} in {}", web.text(), web_key,
                       config.folder().string());
    }
    nodes.urls.push_back(protocol + "://" + web.text());
    nodes.services.insert(nodes.services.end(), {web.text(), rpc.text()});
  };
  const auto web_of = [&](const std::string& suffix) { return Address(config.get(web_key + suffix), web_port); };
  const auto rpc_of = [&](const std::string& suffix) { return Address(config.get(kRpcKey + suffix), kRpcPort); };

  for (const std::string& suffix : suffixes_of(config, authority)) add(web_of(suffix), rpc_of(suffix));
  if (!nodes.urls.empty()) {
    for (const char* kind : {"hdfs", "webhdfs", "swebhdfs"})
      nodes.services.push_back(fmt::format("ha-{}:{}", kind, authority));
    return nodes;
  }

  // One NameNode, by either address. The configuration may know the other.
  const Address given(authority, names_rpc ? kRpcPort : web_port);
  const std::string key = names_rpc ? kRpcKey : web_key;
  for (const std::string& name : config.names_starting(key)) {
    const std::string suffix = name.substr(key.size());
    if ((names_rpc ? rpc_of(suffix) : web_of(suffix)).text() != given.text()) continue;
    add(web_of(suffix), rpc_of(suffix));
    return nodes;
  }
  const Address usual(given.host + ':' + (names_rpc ? web_of("") : rpc_of("")).port, "");
  names_rpc ? add(usual, given) : add(given, usual);
  return nodes;
}

}  // namespace convoy::remote
