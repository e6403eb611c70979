#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "storage/remote/hadoop_config.h"
#include "storage/remote/http.h"
#include "storage/remote/name_nodes.h"
#include "storage/remote/retry.h"

namespace convoy::remote {

/// Gets one operation of WebHDFS to the active NameNode and on to a DataNode, as the right user. For any thread.
///
/// A secure cluster is shown a delegation token: YARN's, or else one that a Kerberos ticket buys. With the ticket
/// alone, the NameNode would issue and keep a new token for every read.
class WebHdfsClient {
 public:
  struct Operation {
    std::string method = "GET";
    std::string key;
    std::string query;  ///< As "op=OPEN&offset=0".
    std::span<char> into;
    const Content* upload = nullptr;
    std::string failed_data_node;  ///< The next attempt avoids it.
  };

  WebHdfsClient(const HadoopConfig& config, NameNodes nodes, Retrier& retrier);

  /// One attempt. Returns the body of the answer, or nothing if there is no such file. Throws a Transient where another
  /// attempt may do, having moved on to the next NameNode or token.
  std::optional<std::string> attempt(Operation& operation);

 private:
  std::string token();
  std::string buy_token();
  std::optional<std::string> token_from_file() const;
  Response ask_name_node(Request request);
  Response ask_data_node(Operation& operation, const std::string& url) const;
  std::optional<std::string> body_of(Response response, const std::string& token);
  [[noreturn]] void refuse_token(const std::string& token, const std::string& cause);

  NameNodes nodes_;
  Retrier& retrier_;
  std::string user_;
  std::atomic<size_t> active_ = 0;
  std::atomic<bool> is_secure_;

  std::mutex mutex_;  ///< For the tokens.
  std::string token_;
  std::string refused_;  ///< The last from the file that was, which is not tried again.
};

}  // namespace convoy::remote
