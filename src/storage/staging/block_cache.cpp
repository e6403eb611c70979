#include "storage/staging/block_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <tuple>
#include <vector>

#include "core/error.h"
#include "core/shape.h"
#include "storage/remote/retry.h"
#include "storage/remote/store.h"

namespace convoy::staging {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// It holds the bytes in use, or more. Its first byte is the lock for that number, and each block has a byte beyond.
constexpr const char* kLedger = "ledger";
constexpr int64_t kPageBytes = 4096;
constexpr auto kLongestWait = 30s;  // The holder of a lock may be frozen.
constexpr auto kRest = 5s;          // After finding no room.
constexpr time_t kUseSeconds = 60;  // How exactly the time of the last use is kept.

int64_t on_disk(int64_t bytes) { return round_up(bytes, kPageBytes); }

bool is_before(const timespec& a, const timespec& b) {
  return std::tie(a.tv_sec, a.tv_nsec) < std::tie(b.tv_sec, b.tv_nsec);
}

/// By the clock that stamps files.
timespec file_time() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now;
}

/// The lock belongs to the open file, so it also keeps out other threads, and closing the file ends it.
bool lock(const Descriptor& ledger, int64_t byte, std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  for (auto pause = 100us; ::fcntl(ledger.number(), F_OFD_SETLK, &range) != 0; pause = std::min(2 * pause, 10'000us)) {
    if ((errno != EAGAIN && errno != EACCES) || std::chrono::steady_clock::now() >= deadline) return false;
    remote::pause_for(pause);
  }
  return true;
}

std::optional<int64_t> bytes_in_use(const Descriptor& ledger) {
  int64_t used = 0;
  std::error_code ignored;
  const size_t count = ledger.read(0, {reinterpret_cast<char*>(&used), sizeof used}, ignored);
  return count == sizeof used && used >= 0 ? std::optional(used) : std::nullopt;
}

std::string partial_name(const BlockCache::Block& block) { return block.name + ".part"; }

}  // namespace

BlockCache::BlockCache(fs::path folder, std::optional<int64_t> capacity)
    : folder_(std::move(folder)), opened_(file_time()) {
  std::error_code ignored;
  fs::create_directories(folder_.parent_path(), ignored);
  if (::mkdir(folder_.c_str(), 0700) == 0 || errno == EEXIST) {
    descriptor_ = Descriptor(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  }
  struct stat status = {};
  struct statvfs disk = {};
  if (!descriptor_ || ::fstat(descriptor_.number(), &status) != 0 || ::fstatvfs(descriptor_.number(), &disk) != 0) {
    throw InputError("{}: cannot be used: {}", folder_.string(), last_error().message());
  }
  if (status.st_uid != ::geteuid() || (status.st_mode & 077) != 0) {
    throw InputError("{}: must belong to this user, and be closed to all others", folder_.string());
  }
  const auto free = static_cast<int64_t>(disk.f_bavail * disk.f_frsize);
  capacity_ = capacity.value_or((free + bytes_in_use(open_ledger()).value_or(0)) / 2);
}

Descriptor BlockCache::open_ledger() const {
  return Descriptor(::openat(descriptor_.number(), kLedger, O_RDWR | O_CREAT | O_CLOEXEC, 0600));
}

Descriptor BlockCache::open(const Block& block) const {
  Descriptor file(::openat(descriptor_.number(), block.name.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (!file || ::fstat(file.number(), &status) != 0 || status.st_size != block.size) return Descriptor();
  if (is_before(status.st_mtim, opened_) || status.st_mtim.tv_sec + kUseSeconds < file_time().tv_sec) {
    ::futimens(file.number(), nullptr);
  }
  return file;
}

bool BlockCache::read(const Block& block, int64_t offset, std::span<char> bytes) const {
  const Descriptor file = open(block);
  std::error_code ignored;
  return file && file.read(offset, bytes, ignored) == bytes.size();
}

bool BlockCache::fill(const Block& block, IfBusy if_busy, const std::function<void(std::span<char>)>& fetch) {
  if (has(block)) return true;
  if (Clock::now() < full_until_.load()) return false;
  const Descriptor claim = open_ledger();
  if (!claim) return rest();
  const auto own_byte = static_cast<int64_t>(1 + (remote::hash_of(block.name) >> 2));
  if (!lock(claim, own_byte, if_busy == IfBusy::wait ? kLongestWait : 0s) || has(block)) return true;

  const Descriptor file = reserve(block);
  if (!file) return rest();
  const std::string partial = partial_name(block);
  const int folder = descriptor_.number();
  std::string bytes(block.size, '\0');
  try {
    fetch(bytes);
  } catch (...) {
    ::unlinkat(folder, partial.c_str(), 0);
    throw;
  }
  if (!file.write(0, bytes) && ::renameat(folder, partial.c_str(), folder, block.name.c_str()) == 0) return true;
  ::unlinkat(folder, partial.c_str(), 0);
  return rest();
}

bool BlockCache::rest() {
  full_until_ = Clock::now() + kRest;
  return false;
}

/// The file has its full size from the start, so that a sweep counts it.
Descriptor BlockCache::reserve(const Block& block) {
  const Descriptor ledger = open_ledger();
  if (!lock(ledger, 0, kLongestWait)) return Descriptor();
  const int64_t most = capacity_ - on_disk(block.size);
  std::optional<int64_t> used = bytes_in_use(ledger);
  if (most >= 0 && (!used || (*used > most && can_evict_))) {
    used = sweep(used ? most - capacity_ / 16 : most);  // Somewhat more than is needed, since it looks at every file.
    can_evict_ = *used <= most;
  }
  const bool fits = used && *used <= most;
  const int64_t booked = used.value_or(-1) + (fits ? on_disk(block.size) : 0);
  if (ledger.write(0, {reinterpret_cast<const char*>(&booked), sizeof booked}) || !fits) return Descriptor();
  Descriptor file(::openat(descriptor_.number(), partial_name(block).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  return file && ::ftruncate(file.number(), block.size) == 0 ? std::move(file) : Descriptor();
}

/// Evicts until no more than `target` bytes are in use, as far as it may, and returns how many are.
int64_t BlockCache::sweep(int64_t target) const {
  struct Entry {
    timespec used;
    int64_t bytes;
    std::string name;
  };
  std::vector<Entry> idle;
  int64_t used = 0;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; !error && entry != end; entry.increment(error)) {
    std::string name = entry->path().filename();
    struct stat status = {};
    if (name == kLedger || ::fstatat(descriptor_.number(), name.c_str(), &status, 0) != 0) continue;
    used += on_disk(status.st_size);
    if (is_before(status.st_mtim, opened_)) idle.push_back({status.st_mtim, on_disk(status.st_size), std::move(name)});
  }
  std::ranges::sort(idle, is_before, &Entry::used);
  for (const Entry& entry : idle) {
    if (used <= target) break;
    if (::unlinkat(descriptor_.number(), entry.name.c_str(), 0) == 0) used -= entry.bytes;
  }
  return used;
}

}  // namespace convoy::staging
