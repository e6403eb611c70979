#include "storage/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <iomanip>
#include <optional>
#include <random>
#include <sstream>
#include <tuple>
#include <utility>

#include "core/error.h"
#include "core/sleep.h"
#include "storage/lease.h"
#include "storage/uri.h"

namespace convoy {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr const char* kFileName = ".convoy-lock";
constexpr int kFlags = O_RDWR | O_CLOEXEC;  // NFS locks only a file that is open for writing.
constexpr int kVersion = 1;
constexpr size_t kMaxBytes = 4096;
// In the time of a claimant's patience.
constexpr int kPulses = 20;
constexpr int kLooks = 200;

struct Holder : Claimant {
  int process = 0;
};

/// The random number tells apart processes that have one id in different containers.
std::string sign(const Claimant& claimant) {
  std::ostringstream text;
  text << kVersion << ' ' << std::quoted(claimant.host) << ' ' << ::getpid() << ' ' << std::quoted(claimant.job) << ' '
       << claimant.attempt << ' ' << std::random_device()() << '\n';
  return text.str();
}

std::optional<std::string> content_of(const Descriptor& file) {
  std::string text(kMaxBytes, '\0');
  std::error_code error;
  text.resize(file.read(0, text, error));
  return error ? std::nullopt : std::optional(text);
}

/// Later versions may add to the line, but not change it.
std::optional<Holder> holder_of(const Descriptor& file) {
  std::istringstream text(content_of(file).value_or(""));
  Holder holder;
  int version = 0;
  text >> version >> std::quoted(holder.host) >> holder.process >> std::quoted(holder.job) >> holder.attempt;
  return text ? std::optional(holder) : std::nullopt;
}

/// Only ever compared for equality, since the clocks of hosts differ.
std::pair<int64_t, int64_t> last_touch(const Descriptor& file) {
  struct stat status{};
  ::fstat(file.number(), &status);
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

enum class Advice : uint8_t { granted, busy, unsupported };

Advice try_lock(const Descriptor& file) {
  if (::flock(file.number(), LOCK_EX | LOCK_NB) == 0) return Advice::granted;
  return errno == EWOULDBLOCK ? Advice::busy : Advice::unsupported;
}

[[noreturn]] void refuse(const fs::path& folder, const std::optional<Holder>& holder = std::nullopt) {
  throw InputError("another job is using {}{}; wait for it to end, or choose another --out", folder.string(),
                   holder ? fmt::format(" (process {} on {})", holder->process, holder->host) : "");
}

}  // namespace

FolderLock::FolderLock(fs::path folder, Claimant claimant, std::chrono::milliseconds patience)
    : folder_(std::move(folder)), path_(folder_ / kFileName), claimant_(std::move(claimant)), patience_(patience) {
  if (is_remote(folder_)) {
    lease_ = std::make_unique<Lease>(folder_, claimant_);
  } else {
    await_turn();
  }
}

FolderLock::~FolderLock() {
  if (file_ && !is_taken()) std::ignore = ::ftruncate(file_.number(), 0);
}

void FolderLock::await_turn() {
  const Clock::time_point start = Clock::now();
  for (std::optional<std::pair<int64_t, int64_t>> touch;; std::this_thread::sleep_for(patience_ / kLooks)) {
    Descriptor file(::open(path_.c_str(), kFlags));  // Anew, or NFS would answer from its cache.
    if (!file && errno == ENOENT) return;
    if (!file) throw InputError("{}: cannot be opened: {}", path_.string(), last_error().message());

    const Advice advice = try_lock(file);
    const std::optional<Holder> holder = holder_of(file);
    const Clock::duration waited = Clock::now() - start;
    const bool is_superseded =
        holder && !holder->job.empty() && holder->job == claimant_.job && holder->attempt < claimant_.attempt;
    const bool has_ended = !holder || (advice == Advice::granted && holder->host == claimant_.host);
    was_seized_ = advice == Advice::busy || !has_ended;
    if (advice != Advice::busy && (is_superseded || has_ended || waited > patience_)) return hold(std::move(file));
    if (is_superseded) {
      ::unlink(path_.c_str());  // Its lock stays behind with the old file.
      return claim();
    }

    const auto latest = last_touch(file);
    const bool is_alive = holder && touch && latest != *touch;
    if (waited > patience_ || (is_alive && waited > patience_ / 5)) refuse(folder_, holder);
    touch = latest;
  }
}

void FolderLock::claim() {
  if (lease_) return lease_->claim();
  if (file_) return expect_held();
  Descriptor file(::open(path_.c_str(), kFlags | O_CREAT | O_EXCL, 0666));
  if (!file && errno != EEXIST) throw RunError("{}: cannot be created: {}", path_.string(), last_error().message());
  if (!file || try_lock(file) == Advice::busy) refuse(folder_);
  hold(std::move(file));
}

void FolderLock::hold(Descriptor file) {
  signature_ = sign(claimant_);
  std::error_code error = file.write(0, signature_);
  // Other hosts see only what has been synced.
  if (!error && (::ftruncate(file.number(), std::ssize(signature_)) != 0 || ::fdatasync(file.number()) != 0)) {
    if (errno != EINVAL) error = last_error();
  }
  if (error) throw RunError("{}: cannot be written: {}", path_.string(), error.message());
  file_ = std::move(file);

  pulse_ = std::jthread([this](const std::stop_token& stop) {
    while (sleep_unless_stopped(stop, patience_ / kPulses)) ::futimens(file_.number(), nullptr);
  });
}

/// A file that cannot be read proves nothing, and is no reason to end a run.
bool FolderLock::is_taken() const {
  const Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  return file && content_of(file).value_or(signature_) != signature_;
}

void FolderLock::expect_held() const {
  if (lease_) return lease_->expect_held();
  if (is_taken()) throw RunError("another job took over {} while this one was frozen or cut off", folder_.string());
}

}  // namespace convoy
