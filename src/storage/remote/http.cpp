#include "storage/remote/http.h"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <exception>
#include <memory>

#include "core/environment.h"
#include "core/words.h"
#include "storage/remote/retry.h"

namespace convoy::remote {
namespace {

constexpr size_t kMaxAnswerBytes = size_t{64} << 20;

/// The path that is built into libcurl does not survive packaging, and would lack the site's own authorities.
std::string host_authorities() {
  for (const char* name : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (std::string file = environment::variable(name); !file.empty()) return file;
  }
  for (const char* file :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (::access(file, R_OK) == 0) return file;
  }
  const std::string packaged = environment::installed_file("ssl/cacert.pem");
  return ::access(packaged.c_str(), R_OK) == 0 ? packaged : "";
}

/// As "https://host:port". The rest may hold a token.
std::string_view server_of(std::string_view url) { return url.substr(0, url.find('/', url.find("://") + 3)); }

class Transfer {
 public:
  Transfer(CURL* curl, const Request& request) : curl_(curl), request_(request) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "convoy");
    set(CURLOPT_ERRORBUFFER, message_.data());
    if (!request.heeds_proxy) set(CURLOPT_PROXY, "");
    set_deadlines();
    set_identities();
    set_body();
    add_header("Expect:");
    for (const std::string& header : request.headers) add_header(header.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_BUFFERSIZE, 512L << 10);
    set(CURLOPT_WRITEFUNCTION, &guarded<&Transfer::take>);
    set(CURLOPT_WRITEDATA, this);
  }

  Response perform() {
    const CURLcode code = curl_easy_perform(curl_);
    if (failure_) std::rethrow_exception(failure_);
    if (code != CURLE_OK) fail(code);
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &response_.status);
    for (curl_header* header = nullptr; (header = curl_easy_nextheader(curl_, CURLH_HEADER, -1, header)) != nullptr;) {
      response_.headers[lower_case(header->name)] = header->value;
    }
    return std::move(response_);
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(curl_, option, value); code != CURLE_OK) {
      throw RunError("libcurl refuses option {}: {}", static_cast<int>(option), curl_easy_strerror(code));
    }
  }

  void add_header(const char* header) { headers_.reset(curl_slist_append(headers_.release(), header)); }

  /// A transfer may take any time while it moves.
  void set_deadlines() {
    const long silence = std::lround(std::ceil(timeout().count() / 4));
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, std::min(silence, 10L));
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, silence);
    set(CURLOPT_NOPROGRESS, 0L);
    set(
        CURLOPT_XFERINFOFUNCTION,
        +[](void*, curl_off_t, curl_off_t, curl_off_t, curl_off_t) { return cancellation().stop_requested() ? 1 : 0; });
  }

  void set_identities() {
    if (request_.url.starts_with("https:")) {
      const std::string file = request_.authorities.empty() ? host_authorities() : request_.authorities;
      if (!file.empty()) set(CURLOPT_CAINFO, file.c_str());
    }
    if (request_.negotiates) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE);
      set(CURLOPT_USERPWD, ":");
    } else if (!request_.key.empty()) {
      set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", request_.region).c_str());
      set(CURLOPT_USERNAME, request_.key.c_str());
      set(CURLOPT_PASSWORD, request_.secret.c_str());
    }
  }

  void set_body() {
    if (request_.method == "HEAD") return set(CURLOPT_NOBODY, 1L);
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method != "PUT" && request_.method != "POST") return;
    add_header("Content-Type: application/octet-stream");
    if (request_.upload == nullptr) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): its size has just been set.
      set(CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
      return;
    }
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.upload->size));
    set(CURLOPT_UPLOAD_BUFFERSIZE, 1L << 20);
    set(CURLOPT_READFUNCTION, &guarded<&Transfer::give>);
    set(CURLOPT_READDATA, this);
  }

  /// No exception may pass through libcurl.
  template <size_t (Transfer::*Method)(std::span<char>)>
  static size_t guarded(char* bytes, size_t size, size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      return (transfer.*Method)({bytes, size * count});
    } catch (...) {
      transfer.failure_ = std::current_exception();
      return CURL_READFUNC_ABORT;  // To the writer's caller, any other count than its own is an error.
    }
  }

  size_t give(std::span<char> room) {
    room = room.first(std::min<size_t>(room.size(), request_.upload->size - sent_));
    request_.upload->read(sent_, room);
    sent_ += std::ssize(room);
    return room.size();
  }

  size_t take(std::span<char> bytes) {
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &response_.status);
    const bool is_wanted = response_.ok() && !request_.into.empty();
    const size_t room = is_wanted ? request_.into.size() - response_.received : kMaxAnswerBytes - response_.body.size();
    if (bytes.size() > room) throw Transient("{}: it sent more than was asked for", server_of(request_.url));
    if (is_wanted) {
      std::ranges::copy(bytes, &request_.into[response_.received]);
      response_.received += bytes.size();
    } else {
      response_.body.append(bytes.data(), bytes.size());
    }
    return bytes.size();
  }

  [[noreturn]] void fail(CURLcode code) const {
    const std::string cause = fmt::format("{}: {}", server_of(request_.url),
                                          message_[0] != '\0' ? message_.data() : curl_easy_strerror(code));
    switch (code) {
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
        throw InputError("{}; set SSL_CERT_FILE to a PEM file with the authority that signed its certificate", cause);
      case CURLE_URL_MALFORMAT:
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_AUTH_ERROR:
        throw InputError("{}", cause);
      default:
        throw Transient("{}", cause);
    }
  }

  CURL* curl_;
  const Request& request_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> message_{};
  std::exception_ptr failure_;
  int64_t sent_ = 0;
  Response response_;
};

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

void start_http() {
  static const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (code != CURLE_OK) throw RunError("libcurl cannot start: {}", curl_easy_strerror(code));
}

Response send(const Request& request) {
  start_http();
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (!curl) throw RunError("libcurl cannot start");
  // The handle outlives the transfer, and must not point into it.
  const std::unique_ptr<CURL, void (*)(CURL*)> reset(curl.get(), curl_easy_reset);
  return Transfer(curl.get(), request).perform();
}

std::string escaped(std::string_view text, std::string_view kept) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const auto is_in = [c](std::string_view set) { return set.find(c) != std::string_view::npos; };
    if (std::isalnum(byte) != 0 || is_in("-._~") || is_in(kept)) {
      result += c;
    } else {
      result += fmt::format("%{:02X}", byte);
    }
  }
  return result;
}

std::string quotable(std::string text, std::initializer_list<std::string_view> secrets) {
  constexpr size_t kLongest = 400;
  for (const std::string_view secret : secrets) {
    if (secret.empty()) continue;
    for (size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 3)) {
      text.replace(at, secret.size(), "***");
    }
  }
  text.resize(std::min({text.size(), text.find('\n'), kLongest}));
  std::erase_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; });
  return text;
}

bool is_authority(std::string_view text) { return !text.empty() && escaped(text, ":[]") == text; }

}  // namespace convoy::remote
