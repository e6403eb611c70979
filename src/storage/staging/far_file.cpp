#include "storage/staging/far_file.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "core/error.h"
#include "core/shape.h"
#include "storage/staging/background.h"
#include "storage/staging/origin.h"
#include "storage/staging/read_ahead.h"
#include "storage/staging/stage.h"
#include "storage/uri.h"

namespace convoy {
namespace {

using staging::BlockCache;
using staging::Origin;

constexpr int64_t kBlockBytes = 4 << 20;

int64_t count_blocks(const Origin& origin) { return ceil_div(origin.size, kBlockBytes); }

BlockCache::Block block_of(const Origin& origin, int64_t index) {
  return {fmt::format("{}-{:x}", origin.key, index), std::min(kBlockBytes, origin.size - index * kBlockBytes)};
}

/// Returns false if there is no room.
bool stage(const Origin& origin, int64_t index, BlockCache::IfBusy if_busy) {
  return staging::host_cache()->fill(block_of(origin, index), if_busy,
                                     [&](std::span<char> bytes) { origin.fetch(index * kBlockBytes, bytes); });
}

/// Once for each file.
void stage_in_background(const Origin& origin) {
  static std::mutex mutex;
  static std::set<std::string> begun;
  const std::scoped_lock lock(mutex);
  if (!begun.insert(origin.key).second) return;
  staging::in_background(count_blocks(origin),
                         [origin](int64_t index) { return stage(origin, index, BlockCache::IfBusy::pass); });
}

class OriginFile final : public FarFile {
 public:
  OriginFile(Origin origin, const BlockCache* cache) : origin_(std::move(origin)), cache_(cache) {}

  int64_t size() const override { return origin_.size; }

  void read(int64_t offset, std::span<char> bytes) const override {
    while (!bytes.empty()) {
      const std::span<char> piece = bytes.first(std::min<size_t>(bytes.size(), kBlockBytes - offset % kBlockBytes));
      if (cache_ == nullptr || !read_staged(offset, piece)) staging::read_ahead(origin_, offset, piece);
      offset += std::ssize(piece);
      bytes = bytes.subspan(piece.size());
    }
  }

 private:
  bool read_staged(int64_t offset, std::span<char> bytes) const {
    const int64_t index = offset / kBlockBytes;
    const BlockCache::Block block = block_of(origin_, index);
    if (cache_->read(block, offset % kBlockBytes, bytes)) return true;
    if (!stage(origin_, index, BlockCache::IfBusy::wait)) return false;
    if (count_blocks(origin_) > 1) stage_in_background(origin_);
    return cache_->read(block, offset % kBlockBytes, bytes);
  }

  Origin origin_;
  const BlockCache* cache_;
};

}  // namespace

std::shared_ptr<const FarFile> FarFile::open(const std::filesystem::path& path, Use use) {
  std::optional<Origin> origin = Origin::of(path, use);
  if (!origin) return nullptr;
  return std::make_shared<OriginFile>(*std::move(origin), use == Use::data ? staging::host_cache() : nullptr);
}

bool is_far(const std::filesystem::path& path) { return is_remote(path) || staging::is_on_staged_mount(path); }

void stage_ahead(int64_t count, std::function<std::filesystem::path(int64_t)> path_at) {
  if (staging::host_cache() == nullptr) return;
  staging::in_background(count, [path_at = std::move(path_at)](int64_t number) {
    try {
      const std::filesystem::path path = path_at(number);
      const std::optional<Origin> origin = path.empty() ? std::nullopt : Origin::of(path, Use::data);
      for (int64_t index = 0; origin && index < count_blocks(*origin); ++index) {
        if (!stage(*origin, index, BlockCache::IfBusy::pass)) return false;
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its reader names it, or skips it.
    }
    return true;
  });
}

}  // namespace convoy
