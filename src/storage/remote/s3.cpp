#include "storage/remote/s3.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <pugixml.hpp>
#include <random>
#include <utility>
#include <vector>

#include "core/environment.h"
#include "storage/remote/http.h"
#include "storage/remote/retry.h"
#include "storage/remote/s3_settings.h"

namespace convoy::remote {
namespace {

constexpr int64_t kPartBytes = 16 << 20;
constexpr int64_t kMaxParts = 10'000;
constexpr const char* kUploadHeader = "x-amz-meta-convoy-upload";

pugi::xml_document parse(const Response& response) {
  pugi::xml_document document;
  if (!document.load_buffer(response.body.data(), response.body.size())) document.reset();
  return document;
}

std::string text_at(const Response& response, const char* path) {
  return parse(response).first_element_by_path(path).child_value();
}

Status file_status(int64_t size, std::string tag) {
  std::erase(tag, '"');
  return {Status::Kind::file, size, hash_of(tag)};
}

std::string piece_of(const Content& content, int64_t offset, int64_t most) {
  std::string bytes(std::min(most, content.size - offset), '\0');
  content.read(offset, bytes);
  return bytes;
}

/// By which the server refuses a body that was damaged on its way. The signature covers its SHA-256, but not every
/// server checks that.
std::string digest_header(std::string_view body) {
  std::array<unsigned char, 16> digest{};
  std::array<unsigned char, 25> base64{};
  if (EVP_Digest(body.data(), body.size(), digest.data(), nullptr, EVP_md5(), nullptr) != 1) {
    throw RunError("OpenSSL gives no MD5");
  }
  EVP_EncodeBlock(base64.data(), digest.data(), digest.size());
  return fmt::format("Content-MD5: {}", reinterpret_cast<const char*>(base64.data()));
}

class S3 final : public Store {
 public:
  explicit S3(const std::string& bucket) : settings_(bucket, HadoopConfig::of_host()) {}

  bool has_folders() const override { return false; }

  /// The answer to HEAD gives no reasons, so a listing tells a folder, a missing bucket and wrong keys apart.
  Status status(const Place& place) override {
    const Response head = place.key.empty() ? Response{} : call(place, {.method = "HEAD"}, "", {400, 403, 404});
    if (head.ok() && head.header("content-type").find("directory") == std::string::npos) {
      return file_status(std::strtoll(head.header("content-length").c_str(), nullptr, 10), head.header("etag"));
    }
    if (!list_page(place, "", 1).is_empty || place.key.empty()) return {.kind = Status::Kind::folder};
    if (head.ok() || head.status == 404) return {};
    return retrying_(place.uri, [&]() -> Status { refuse(head, settings()); });
  }

  void list(const Place& folder, const Visit& visit) override {
    std::string next;
    do {
      Page page = list_page(folder, next, 1000);
      for (auto& [name, status] : page.entries) visit(std::move(name), status);
      next = page.next;
    } while (!next.empty());
  }

  void read(const Place& file, const Status& expected, int64_t offset, std::span<char> bytes) override {
    const std::string range = fmt::format("{}-{}", offset, offset + std::ssize(bytes) - 1);
    const bool is_same = retrying_(file.uri, [&] {
      const Response response =
          attempt(file.key, {.headers = {"Range: bytes=" + range}, .into = bytes}, "", {404, 416});
      if (!response.ok() || file_status(expected.size, response.header("etag")) != expected) return false;
      const bool is_asked = response.status == 206
                                ? response.header("content-range").starts_with("bytes " + range + '/')
                                : std::ssize(bytes) == expected.size;
      if (!is_asked || response.received != bytes.size()) throw Transient("other bytes came than {}", range);
      return true;
    });
    if (!is_same) throw_changed(file.uri);
  }

  void write(const Place& file, const Content& content, IfExists if_exists) override {
    if (content.size > kPartBytes && if_exists == IfExists::replace) return write_parts(file, content);
    const std::string bytes = piece_of(content, 0, content.size);
    if (if_exists == IfExists::keep) {
      const Response response =
          call(file, {.method = "PUT", .headers = {"If-None-Match: *"}, .body = bytes}, "", {412, 501});
      if (response.status != 501) return;  // Older servers know no conditions.
    }
    call(file, {.method = "PUT", .body = bytes});
  }

  void remove(const Place& place) override {
    if (!place.key.empty()) call(place, {.method = "DELETE"}, "", {404});
  }

 private:
  struct Page {
    std::vector<std::pair<std::string, Status>> entries;
    bool is_empty = true;  ///< Of the marker of an empty folder too.
    std::string next;
  };

  S3Settings settings() {
    const std::scoped_lock lock(mutex_);
    return settings_;
  }

  /// Returns a success, or an answer with one of the `expected` statuses.
  Response attempt(const std::string& key, Request request, const std::string& query,
                   std::initializer_list<long> expected) {
    const S3Settings used = settings();
    request.url = fmt::format("{}/{}{}{}", used.bucket_url(), escaped(key, "/"), query.empty() ? "" : "?", query);
    request.heeds_proxy = true;
    request.authorities = environment::variable("AWS_CA_BUNDLE");
    request.region = used.region;
    request.key = used.key;
    request.secret = used.secret;
    if (request.method == "PUT") request.headers.push_back(digest_header(request.body));
    if (!used.token.empty()) request.headers.push_back("x-amz-security-token: " + used.token);
    Response response = send(request);
    retrying_.note_answer();
    // The completion of an upload may fail after its status has been sent.
    if (response.ok() && request.method == "POST" && !text_at(response, "Error/Code").empty()) response.status = 500;
    if (response.ok()) return response;
    if (response.status < 404) learn_from(response, used);
    if (std::ranges::count(expected, response.status) == 0) refuse(response, used);
    return response;
  }

  Response call(const Place& place, const Request& request, const std::string& query = {},
                std::initializer_list<long> expected = {}) {
    return retrying_(place.uri, [&] { return attempt(place.key, request, query, expected); });
  }

  /// Throws a Transient if the bucket is in another region, or if the keys have been renewed in their file.
  void learn_from(const Response& response, const S3Settings& used) {
    S3Settings fresh(used.bucket, HadoopConfig::of_host());
    const std::string region = response.header("x-amz-bucket-region");
    fresh.region = region.empty() || escaped(region) != region ? used.region : region;
    if (fresh.region == used.region && fresh.secret == used.secret && fresh.token == used.token) return;
    const std::scoped_lock lock(mutex_);
    settings_ = std::move(fresh);
    throw Transient("the region or the keys have changed");
  }

  [[noreturn]] static void refuse(const Response& response, const S3Settings& used) {
    const std::string code = text_at(response, "Error/Code");
    const std::string cause =
        code.empty() ? fmt::format("HTTP status {}", response.status)
                     : quotable(code + ": " + text_at(response, "Error/Message"), {used.secret, used.token});
    constexpr auto kPassing =
        std::to_array<std::string_view>({"RequestTimeout", "IncompleteBody", "BadDigest", "XAmzContentSHA256Mismatch",
                                         "ConditionalRequestConflict", "OperationAborted"});
    if (response.is_transient() || std::ranges::count(kPassing, code) > 0) throw Transient("{}", cause);
    if (response.status != 401 && response.status != 403) throw InputError("S3 refuses: {}", cause);
    throw InputError("S3 denies access: {} ({})", cause,
                     used.key.empty() ? "no keys were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                                      : "with the keys from " + used.origin);
  }

  Page list_page(const Place& folder, const std::string& next, int most) {
    const std::string prefix = folder.key.empty() ? "" : folder.key + '/';
    const std::string query =
        fmt::format("{}delimiter=%2F&list-type=2&max-keys={}&prefix={}",
                    next.empty() ? "" : "continuation-token=" + escaped(next) + '&', most, escaped(prefix));
    return retrying_(folder.uri, [&] { return page_in(attempt("", {}, query, {}), prefix); });
  }

  static Page page_in(const Response& response, const std::string& prefix) {
    const pugi::xml_document document = parse(response);
    const pugi::xml_node result = document.child("ListBucketResult");
    Page page{.next = result.child_value("NextContinuationToken")};
    if (!result || result.child("IsTruncated").text().as_bool() == page.next.empty()) {
      throw Transient("the answer is not a listing of S3");
    }
    const auto add = [&](std::string_view key, const Status& status) {
      page.is_empty = false;
      key.remove_prefix(std::min(key.size(), prefix.size()));
      if (key.ends_with('/')) key.remove_suffix(1);
      if (key.empty() || key == "." || key == ".." || key.ends_with("_$folder$")) return;
      page.entries.emplace_back(key, status);
    };
    for (const pugi::xml_node& file : result.children("Contents")) {
      add(file.child_value("Key"), file_status(file.child("Size").text().as_llong(), file.child_value("ETag")));
    }
    for (const pugi::xml_node& folder : result.children("CommonPrefixes")) {
      add(folder.child_value("Prefix"), {.kind = Status::Kind::folder});
    }
    return page;
  }

  void write_parts(const Place& file, const Content& content) {
    const std::string mark = std::to_string(std::random_device()());
    const Response begun =
        call(file, {.method = "POST", .headers = {fmt::format("{}: {}", kUploadHeader, mark)}}, "uploads=");
    const std::string upload = "uploadId=" + escaped(text_at(begun, "InitiateMultipartUploadResult/UploadId"));
    try {
      const int64_t part_bytes = std::max(kPartBytes, content.size / kMaxParts + 1);
      std::string parts;
      for (int64_t part = 0; part * part_bytes < content.size; ++part) {
        const std::string bytes = piece_of(content, part * part_bytes, part_bytes);
        const Response sent =
            call(file, {.method = "PUT", .body = bytes}, fmt::format("partNumber={}&{}", part + 1, upload));
        parts += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", part + 1, sent.header("etag"));
      }
      // If an answer was lost, the next attempt finds no upload. The mark tells whether it became the file.
      const std::string list = "<CompleteMultipartUpload>" + parts + "</CompleteMultipartUpload>";
      call(file, {.method = "POST", .body = list}, upload, {404});
      if (call(file, {.method = "HEAD"}, "", {404}).header(kUploadHeader) != mark) {
        throw RunError("{}: cannot be written: its upload was lost, or another writer is at work there", file.uri);
      }
    } catch (const std::runtime_error&) {
      abandon(file, upload);
      throw;
    }
  }

  void abandon(const Place& file, const std::string& upload) {
    try {
      attempt(file.key, {.method = "DELETE"}, upload, {});
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report.
    }
  }

  Retrier retrying_;
  std::mutex mutex_;
  S3Settings settings_;
};

}  // namespace

std::unique_ptr<Store> open_s3(const std::string& bucket) { return std::make_unique<S3>(bucket); }

}  // namespace convoy::remote
