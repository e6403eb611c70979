#include "storage/lease.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <exception>
#include <nlohmann/json.hpp>
#include <random>

#include "core/environment.h"
#include "core/error.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/remote/retry.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Seconds = std::chrono::duration<double>;
using remote::IfExists;
using remote::Object;

constexpr const char* kFolderName = ".convoy-lease";
constexpr int kVersion = 1;
constexpr int64_t kMaxFileBytes = 1 << 16;
constexpr int64_t kReleased = -1;
constexpr int kRenewalsInTerm = 4;
constexpr Seconds kLongestTerm{60};

/// 0 for any other name, such as that of a temporary file.
int64_t number_in(const std::string& name) {
  int64_t number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number;
}

bool has_ended(const Json& held, const Claimant& self) {
  if (held.at("renewal") == kReleased) return true;
  if (!self.job.empty() && held.at("job") == self.job && held.at("attempt") < self.attempt) return true;
  const std::string space = environment::process_space();
  return !space.empty() && held.at("space") == space && ::kill(held.at("process"), 0) != 0 && errno == ESRCH;
}

}  // namespace

Lease::Lease(fs::path folder, Claimant self)
    : folder_(std::move(folder)), self_(std::move(self)), term_(std::min(remote::timeout() / 6, kLongestTerm)) {
  const Newest newest = look();
  if (newest.number > 0) wait_out(newest);
  number_ = newest.number + 1;
}

Lease::~Lease() {
  if (!renewer_.joinable()) return;
  renewer_.request_stop();
  renewer_.join();
  try {
    expect_held();
    write(kReleased, IfExists::replace);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it ends with its term.
  }
}

fs::path Lease::file(int64_t number) const { return folder_ / kFolderName / std::to_string(number); }

Lease::Newest Lease::look() const {
  Newest newest;
  const Object leases = Object::at(folder_ / kFolderName);
  leases.store->list(leases, [&](const std::string& name, const remote::Status& status) {
    const int64_t number = number_in(name);
    if (number > newest.number && name == std::to_string(number)) newest = {number, status};
  });
  return newest;
}

void Lease::wait_out(const Newest& held) {
  std::string text;
  try {
    text = read_file(file(held.number), kMaxFileBytes);
  } catch (const std::runtime_error&) {
    if (look() == held) throw;
    refuse("");
  }
  std::string host;
  Seconds term = term_;
  try {
    const Json holder = Json::parse(text);
    if (holder.at("version") > kVersion)
      throw InputError("{}: a later release of Convoy has used it", folder_.string());
    if (has_ended(holder, self_)) return;
    host = holder.at("host");
    term = std::min(Seconds(holder.at("term").get<double>()), kLongestTerm);
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): whether it is renewed can still be seen.
  }
  const auto deadline = std::chrono::steady_clock::now() + term;
  do {
    remote::pause_for(term / (4 * kRenewalsInTerm));
    if (look() != held) refuse(host);
  } while (std::chrono::steady_clock::now() < deadline);
  silent_ = held;
}

/// Returns the content, which no other writing shares.
std::string Lease::write(int64_t renewal, IfExists if_exists) const {
  const Json holder{{"version", kVersion},
                    {"host", self_.host},
                    {"job", self_.job},
                    {"attempt", self_.attempt},
                    {"space", environment::process_space()},
                    {"process", ::getpid()},
                    {"term", term_.count()},
                    {"renewal", renewal},
                    {"nonce", std::random_device()()}};
  std::string text = holder.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  const Object own = Object::at(file(number_));
  own.store->write(own, remote::content_of(text), if_exists);
  return text;
}

void Lease::claim() {
  if (renewer_.joinable()) return;
  if (const Newest newest = look(); newest.number >= number_ || newest != silent_.value_or(newest)) refuse("");
  const std::string written = write(0, IfExists::keep);
  if (look().number != number_ || read_file(file(number_), kMaxFileBytes) != written) refuse("");
  for (const FolderEntry& entry : list_folder(folder_ / kFolderName)) {
    if (number_in(entry.name) < number_) discard_file(folder_ / kFolderName / entry.name);
  }
  renewer_ = std::jthread([this](const std::stop_token& stop) { renew(stop); });
}

void Lease::expect_held() const {
  if (look().number != number_) throw RunError("another job has taken over {}", folder_.string());
}

void Lease::renew(const std::stop_token& stop) const {
  remote::cancellation() = stop;
  for (int64_t renewal = 1; !stop.stop_requested(); ++renewal) {
    try {
      remote::pause_for(term_ / kRenewalsInTerm);
      if (look().number != number_) return;
      write(renewal, IfExists::replace);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the run's own writes meet the same fault.
    }
  }
}

void Lease::refuse(const std::string& host) const {
  throw InputError("another job{} is using {}; wait for it to end, or choose another --out",
                   host.empty() ? "" : fmt::format(", on {:?},", host), folder_.string());
}

}  // namespace convoy
