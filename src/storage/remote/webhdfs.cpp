#include "storage/remote/webhdfs.h"

#include <nlohmann/json.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "storage/atomic_file.h"
#include "storage/remote/webhdfs_client.h"

namespace convoy::remote {
namespace {

using Json = nlohmann::json;
using Operation = WebHdfsClient::Operation;

Status status_in(const Json& entry) {
  if (entry.at("type") == "DIRECTORY") return {.kind = Status::Kind::folder};
  const std::string version =
      fmt::format("{} {}", entry.value("fileId", int64_t{0}), entry.at("modificationTime").dump());
  return {Status::Kind::file, entry.at("length").get<int64_t>(), hash_of(version)};
}

template <typename Decode>
auto decoded(const std::string& body, const Decode& decode) {
  try {
    return decode(Json::parse(body));
  } catch (const Json::exception&) {
    throw Transient("the answer is not one of WebHDFS");
  }
}

class WebHdfs final : public Store {
 public:
  WebHdfs(const HadoopConfig& config, NameNodes nodes) : client_(config, std::move(nodes), retrying_) {}

  bool has_folders() const override { return true; }

  Status status(const Place& place) override {
    return retrying_(place.uri, [&] { return ask_status(place.key); });
  }

  void list(const Place& folder, const Visit& visit) override {
    std::string last;
    for (bool has_more = true; has_more;) {
      const Page page = retrying_(folder.uri, [&] { return ask_page(folder.key, last); });
      for (const auto& [name, status] : page.entries) {
        if (name.empty()) throw InputError("{}: cannot be listed: it is not a folder", folder.uri);
        visit(last = name, status);
      }
      has_more = page.has_more && !page.entries.empty();
    }
  }

  /// The bytes come with no word of their version, so the NameNode is asked afterwards.
  void read(const Place& file, const Status& expected, int64_t offset, std::span<char> bytes) override {
    Operation open{
        .key = file.key, .query = fmt::format("op=OPEN&offset={}&length={}", offset, bytes.size()), .into = bytes};
    bool is_retry = false;
    const bool came = retrying_(file.uri, [&] {
      if (std::exchange(is_retry, true) && ask_status(file.key) != expected) return false;
      return client_.attempt(open).has_value();
    });
    if (!came || status(file) != expected) throw_changed(file.uri);
  }

  /// A DataNode closes the file if its writer dies, so it gets its name only when it is whole. Until then a dot
  /// hides it from Hadoop and Spark.
  void write(const Place& file, const Content& content, IfExists if_exists) override {
    const Place temporary{file.uri, temporary_for(std::string(file.key).insert(file.key.rfind('/') + 1, "."))};
    try {
      Operation create{.method = "PUT", .key = temporary.key, .query = "op=CREATE&overwrite=true", .upload = &content};
      const Status written = retrying_(file.uri, [&] {
        client_.attempt(create);
        const Status found = ask_status(temporary.key);
        if (found.kind != Status::Kind::file || found.size != content.size) {
          throw Transient("{} bytes arrived, of {}", found.size, content.size);
        }
        return found;
      });
      rename(temporary, file, if_exists);
      if (if_exists == IfExists::keep) return remove(temporary);
      if (status(file) != written) throw RunError("{}: cannot be written: another writer is at work there", file.uri);
    } catch (const std::runtime_error&) {
      abandon(temporary);
      throw;
    }
  }

  void remove(const Place& place) override {
    Operation deletion{.method = "DELETE", .key = place.key, .query = "op=DELETE"};
    retrying_(place.uri, [&] { return client_.attempt(deletion); });
  }

 private:
  struct Page {
    std::vector<std::pair<std::string, Status>> entries;
    bool has_more = false;
  };

  Status ask_status(const std::string& key) {
    Operation operation{.key = key, .query = "op=GETFILESTATUS"};
    try {
      const std::optional<std::string> body = client_.attempt(operation);
      return body ? decoded(*body, [](const Json& json) { return status_in(json.at("FileStatus")); }) : Status{};
    } catch (const InputError& error) {
      // HDFS denies a look below a file.
      if (std::string_view(error.what()).find("is not a directory") != std::string_view::npos) return {};
      throw;
    }
  }

  Page ask_page(const std::string& key, const std::string& after) {
    Operation operation{.key = key,
                        .query = "op=LISTSTATUS_BATCH" + (after.empty() ? "" : "&startAfter=" + escaped(after))};
    const std::optional<std::string> body = client_.attempt(operation);
    if (!body) return {};
    return decoded(*body, [](const Json& json) {
      const Json& listing = json.at("DirectoryListing");
      Page page{.has_more = listing.at("remainingEntries") > 0};
      for (const Json& entry : listing.at("partialListing").at("FileStatuses").at("FileStatus")) {
        page.entries.emplace_back(entry.at("pathSuffix").get<std::string>(), status_in(entry));
      }
      return page;
    });
  }

  /// If an answer was lost, the next attempt finds nothing to rename. So the caller looks at the outcome.
  void rename(const Place& from, const Place& to, IfExists if_exists) {
    Operation operation{.method = "PUT", .key = from.key, .query = "op=RENAME&destination=" + escaped('/' + to.key)};
    if (if_exists == IfExists::replace) operation.query += "&renameoptions=OVERWRITE";
    retrying_(to.uri, [&] { return client_.attempt(operation); });
  }

  void abandon(const Place& temporary) {
    Operation deletion{.method = "DELETE", .key = temporary.key, .query = "op=DELETE"};
    try {
      client_.attempt(deletion);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report.
    }
  }

  Retrier retrying_;
  WebHdfsClient client_;
};

}  // namespace

std::unique_ptr<Store> open_webhdfs(const std::string& scheme, const std::string& authority) {
  const HadoopConfig config = HadoopConfig::of_host();
  return std::make_unique<WebHdfs>(config, find_name_nodes(config, scheme, authority));
}

}  // namespace convoy::remote
