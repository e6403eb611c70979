#include "storage/staging/stage.h"

#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include "core/environment.h"
#include "core/error.h"
#include "storage/scratch_file.h"
#include "storage/uri.h"

namespace convoy::staging {
namespace {

namespace fs = std::filesystem;

constexpr int kLayoutVersion = 1;
constexpr uint32_t kTmpfs = 0x01021994;
constexpr int64_t kMostInMemory = int64_t{1} << 30;
constexpr auto kNetworkFileSystems = std::to_array<uint32_t>({
    0x00006969,  // NFS
    0x0BD00BD0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0x00C36400,  // CephFS
    0xAAD7AAEA,  // PanFS
    0x18031977,  // WekaFS
    0x20030528,  // OrangeFS
    0xFF534D42,  // CIFS
    0xFE534D42,  // SMB 2
});

uint32_t file_system_of(const fs::path& path) {
  struct statfs found = {};
  return ::statfs(path.c_str(), &found) == 0 ? static_cast<uint32_t>(found.f_type) : 0;
}

bool is_on_network(const fs::path& path) { return std::ranges::count(kNetworkFileSystems, file_system_of(path)) > 0; }

std::string with_final_slash(const fs::path& path) { return (fs::absolute(path) / "").lexically_normal(); }

bool is_forced(const fs::path& path) {
  static const auto& folders = *new auto([] {  // Never destroyed, as is all that staging threads use.
    std::vector<std::string> named;
    const std::string list = environment::variable("CONVOY_STAGE_PATHS");
    for (const auto folder : std::views::split(list, ':')) {
      if (!folder.empty()) named.push_back(with_final_slash({folder.begin(), folder.end()}));
    }
    return named;
  }());
  return std::ranges::any_of(folders,
                             [&](const std::string& folder) { return with_final_slash(path).starts_with(folder); });
}

struct Stage {
  Stage() {
    const std::string size = environment::variable("CONVOY_STAGE_SIZE");
    std::optional<int64_t> capacity;
    if (!size.empty()) capacity = in_context("CONVOY_STAGE_SIZE", [&] { return parse_size(size); });
    if (capacity == 0) {
      absence = "CONVOY_STAGE_SIZE is 0";
    } else if (const std::string chosen = environment::variable("CONVOY_STAGE_DIR"); !chosen.empty()) {
      in_context("CONVOY_STAGE_DIR", [&] { open(path_of(chosen), capacity); });
    } else if (is_on_network(scratch_folder())) {
      absence = scratch_folder().string() + " is not on a local disk; set CONVOY_STAGE_DIR";
    } else {
      try {
        open(scratch_folder(), capacity);
      } catch (const InputError& error) {
        absence = error.what();
      }
    }
  }

  /// The cache has a folder of its own, since it deletes what it finds there.
  void open(const fs::path& parent, std::optional<int64_t> capacity) {
    if (is_remote(parent)) throw InputError("it must be a local folder");
    if (!capacity && file_system_of(parent) == kTmpfs) capacity = kMostInMemory;  // It counts as the job's memory.
    cache = std::make_unique<BlockCache>(parent / fmt::format("convoy-stage-v{}-{}", kLayoutVersion, ::geteuid()),
                                         capacity);
  }

  std::unique_ptr<BlockCache> cache;
  std::string absence;
};

const Stage& stage() {
  static const Stage& one = *new Stage;
  return one;
}

}  // namespace

BlockCache* host_cache() { return stage().cache.get(); }

bool is_on_staged_mount(const fs::path& path) {
  const fs::path place = path.empty() ? "." : path;
  return (is_forced(place) || is_on_network(place)) && host_cache() != nullptr;
}

std::string describe_stage() {
  const BlockCache* cache = host_cache();
  if (cache == nullptr) return "are not staged on the local disk: " + stage().absence;
  return fmt::format("are staged in {}, up to {:.4g} GiB; any more are read from afar in each epoch",
                     cache->folder().string(), std::ldexp(cache->capacity(), -30));
}

int64_t parse_size(std::string_view text) {
  double number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  std::string unit(end, text.data() + text.size());
  std::erase(unit, ' ');
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::toupper(c); });
  constexpr auto kPrefixes = std::to_array<std::string_view>({"", "K", "M", "G", "T"});
  for (int power = 0; power < std::ssize(kPrefixes); ++power) {
    const std::string prefix(kPrefixes[power]);
    const double bytes = std::ldexp(number, 10 * power);
    const bool matches = unit == prefix || unit == prefix + "B" || (power > 0 && unit == prefix + "IB");
    if (matches && bytes >= 0 && bytes <= 0x1p60) return std::llround(bytes);
  }
  throw InputError("{:?} is not a size such as 500M or 1.5T", text);
}

}  // namespace convoy::staging
