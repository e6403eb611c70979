#include "storage/remote/webhdfs_client.h"

#include <algorithm>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/environment.h"
#include "storage/input_file.h"
#include "storage/remote/hadoop_tokens.h"
#include "storage/uri.h"

namespace convoy::remote {
namespace {

constexpr const char* kTokenVariable = "HADOOP_TOKEN_FILE_LOCATION";
constexpr int64_t kMaxTokenFileBytes = 16 << 20;

std::string text_at(const std::string& body, const char* pointer) {
  const auto json = nlohmann::json::parse(body, nullptr, false);
  const nlohmann::json::json_pointer place(pointer);
  return json.contains(place) && json.at(place).is_string() ? json.at(place).get<std::string>() : "";
}

/// The Java exception that an answer reports.
struct Complaint {
  explicit Complaint(const Response& response)
      : name(text_at(response.body, "/RemoteException/exception")),
        message(text_at(response.body, "/RemoteException/message")) {}

  /// Authentication wraps what it meets in a SecurityException, or in a page of HTML.
  bool is(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(names, [&](std::string_view one) {
      return name == one || (name == "SecurityException" && message.find(one) != std::string::npos);
    });
  }

  std::string name;
  std::string message;
};

std::string host_of(const std::string& url) {
  const size_t start = url.find("://") + 3;
  return url.substr(start, url.find_first_of(":/", start) - start);
}

}  // namespace

WebHdfsClient::WebHdfsClient(const HadoopConfig& config, NameNodes nodes, Retrier& retrier)
    : nodes_(std::move(nodes)),
      retrier_(retrier),
      user_(environment::variable("HADOOP_USER_NAME")),
      is_secure_(config.get("hadoop.security.authentication") == "kerberos") {
  if (user_.empty()) user_ = environment::login_name();
}

std::optional<std::string> WebHdfsClient::attempt(Operation& operation) {
  const std::string shown = is_secure_ ? token() : "";
  std::string url = fmt::format("/{}?{}&{}", escaped(operation.key, "/"), operation.query,
                                shown.empty() ? "user.name=" + escaped(user_) : "delegation=" + shown);
  // Only once, since it may be the only one that has the block.
  const std::string avoided = std::exchange(operation.failed_data_node, {});
  if (!avoided.empty()) url += "&excludedatanodes=" + escaped(avoided);

  Response response = ask_name_node({.method = operation.method, .url = url, .into = operation.into});
  if (response.status == 401 && shown.empty()) {
    is_secure_ = true;
    throw Transient("the NameNode asks for Kerberos");
  }
  if (response.status == 307) {
    response = ask_data_node(operation, response.header("location"));
  } else if (response.ok() && operation.upload != nullptr) {
    throw RunError("the NameNode named no DataNode to write to");
  }
  if (response.ok() && response.received != operation.into.size()) {
    throw Transient("{} bytes came, of {}", response.received, operation.into.size());
  }
  return body_of(std::move(response), shown);
}

Response WebHdfsClient::ask_name_node(Request request) {
  size_t asked = active_;
  const std::string& server = nodes_.urls[asked];
  request.url = server + "/webhdfs/v1" + request.url;
  try {
    Response response = send(request);
    retrier_.note_answer();
    const Complaint complaint(response.ok() ? Response{} : response);
    if (complaint.is({"StandbyException", "ObserverRetryOnActiveException"})) throw Transient("{} stands by", server);
    if (response.is_transient() && complaint.name.empty()) throw Transient("{}: status {}", server, response.status);
    return response;
  } catch (const Transient&) {
    active_.compare_exchange_strong(asked, (asked + 1) % nodes_.urls.size());  // Unless another thread has moved on.
    throw;
  }
}

Response WebHdfsClient::ask_data_node(Operation& operation, const std::string& url) const {
  if (nodes_.urls[0].starts_with("https:") && !url.starts_with("https:")) {
    throw InputError("the NameNode uses HTTPS, but names a DataNode that does not");
  }
  operation.failed_data_node = host_of(url);
  Response response =
      send({.method = operation.method, .url = url, .upload = operation.upload, .into = operation.into});
  if (response.ok()) operation.failed_data_node.clear();
  return response;
}

std::optional<std::string> WebHdfsClient::body_of(Response response, const std::string& token) {
  if (response.ok()) return std::move(response.body);
  const Complaint complaint(response);
  if (complaint.name == "FileNotFoundException") return std::nullopt;
  const std::string cause = complaint.name.empty() ? fmt::format("HTTP status {}", response.status)
                                                   : quotable(complaint.name + ": " + complaint.message, {token});
  if (!token.empty() && (response.status == 401 || complaint.is({"InvalidToken"}))) refuse_token(token, cause);
  if (complaint.name.ends_with("QuotaExceededException")) throw RunError("{}", cause);
  if (response.status == 400 || complaint.is({"AccessControlException", "AuthorizationException", "SecurityException",
                                              "ParentNotDirectoryException", "FileAlreadyExistsException",
                                              "PathIsNotEmptyDirectoryException", "PathComponentTooLongException"})) {
    throw InputError("HDFS refuses: {}", cause);
  }
  // Whatever else goes wrong in a NameNode or a DataNode, such as safe mode or a lost block, comes as status 403.
  if (!complaint.name.empty() || response.is_transient()) throw Transient("{}", cause);
  throw InputError("{} answers with {}; is WebHDFS there, and open to this user?", nodes_.urls[active_], cause);
}

std::string WebHdfsClient::token() {
  const std::scoped_lock lock(mutex_);
  if (token_.empty()) token_ = token_from_file().value_or("");
  if (token_.empty()) token_ = buy_token();
  return token_;
}

std::optional<std::string> WebHdfsClient::token_from_file() const {
  const std::string file = environment::variable(kTokenVariable);
  if (file.empty()) return std::nullopt;
  const std::vector<Token> tokens = in_context(kTokenVariable, [&] {
    if (is_remote(file)) throw InputError("it must name a local file");
    const std::string bytes = read_file(file, kMaxTokenFileBytes);
    return in_context(file, [&] { return parse_tokens(bytes); });
  });
  const std::optional<Token> chosen = choose_token(tokens, nodes_.services);
  return chosen && chosen->for_url() != refused_ ? std::optional(chosen->for_url()) : std::nullopt;
}

std::string WebHdfsClient::buy_token() {
  Response response = ask_name_node({.url = "/?op=GETDELEGATIONTOKEN", .negotiates = true});
  if (response.status == 401 || (response.status == 403 && Complaint(response).name.empty())) {
    throw InputError("HDFS needs Kerberos, and there is no valid ticket; run kinit, or set KRB5CCNAME. {}",
                     refused_.empty() ? fmt::format("Nor does {} name a token for this cluster", kTokenVariable)
                                      : "Its delegation token has expired or was cancelled");
  }
  std::string bought = text_at(body_of(std::move(response), "").value_or(""), "/Token/urlString");
  if (bought.empty())
    throw InputError("the NameNode issues no token, though hadoop.security.authentication is kerberos");
  return bought;
}

/// A token lasts a day unless it is renewed. The next attempt looks for another.
void WebHdfsClient::refuse_token(const std::string& token, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  if (token == token_from_file()) refused_ = token;
  if (token == token_) token_.clear();
  throw Transient("{}", cause);
}

}  // namespace convoy::remote
