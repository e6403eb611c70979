#include "data/sources/lmdb_file.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/error.h"
#include "data/sources/scratch.h"

// The layout is that of LMDB 0.9 (data version 1) on a 64-bit, little-endian host.

namespace convoy {
namespace {

constexpr uint32_t kMagic = 0xbeefc0de;
constexpr uint32_t kDataVersion = 1;
constexpr int64_t kMaxDepth = 32;

/// Starts every page. In a branch or a leaf, the 16-bit offsets of the nodes follow.
struct PageHeader {
  static constexpr uint16_t kBranch = 0x01, kLeaf = 0x02, kOverflow = 0x04, kKinds = 0x6f;

  uint64_t number;
  uint16_t unused;
  uint16_t flags;
  uint16_t offsets_end;
  uint16_t nodes_begin;
};

struct Tree {
  uint32_t page_bytes;  ///< Only in the tree of free pages.
  uint16_t flags;
  uint16_t depth;
  uint64_t branch_pages, leaf_pages, overflow_pages;
  uint64_t records;
  uint64_t root;
};

/// Pages 0 and 1 take turns to describe the last transaction.
struct MetaPage {
  PageHeader header;
  uint32_t magic;
  uint32_t version;
  uint64_t address, map_bytes;
  Tree free_pages, main;
  uint64_t last_page;
  uint64_t transaction;
};

/// The key follows, and in a leaf then the value, or the number of the page where it starts.
struct NodeHeader {
  static constexpr uint16_t kOverflows = 0x01;

  uint32_t size;   ///< Of the value. In a branch, the low bits of the child's page number.
  uint16_t flags;  ///< In a branch, its high bits.
  uint16_t key_size;
};

static_assert(sizeof(PageHeader) == 16 && sizeof(MetaPage) == 152 && sizeof(NodeHeader) == 8);

/// A page in memory, read with every offset checked.
class Page {
 public:
  Page(const InputFile& file, int64_t number, std::span<const char> bytes, uint16_t kind)
      : file_(file), number_(number), bytes_(bytes.data(), bytes.size()) {
    const auto header = load<PageHeader>(0);
    expect(std::cmp_equal(header.number, number) && (header.flags & PageHeader::kKinds) == kind);
  }

  int64_t node_count() const {
    const size_t end = load<PageHeader>(0).offsets_end;
    expect(end > sizeof(PageHeader) && end <= bytes_.size());
    return static_cast<int64_t>((end - sizeof(PageHeader)) / sizeof(uint16_t));
  }

  size_t node_offset(int64_t index) const { return load<uint16_t>(sizeof(PageHeader) + index * sizeof(uint16_t)); }

  std::string_view slice(size_t offset, size_t count) const {
    expect(offset + count <= bytes_.size());
    return bytes_.substr(offset, count);
  }

  template <typename T>
  T load(size_t offset) const {
    T value{};
    slice(offset, sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

  void expect(bool sound) const {
    if (!sound) throw InputError("{}: page {} is damaged", file_.path().string(), number_);
  }

 private:
  const InputFile& file_;
  int64_t number_;
  std::string_view bytes_;
};

MetaPage read_meta(const InputFile& file, int64_t offset) {
  MetaPage meta{};
  file.read(offset, {reinterpret_cast<char*>(&meta), sizeof meta});
  const uint32_t page_bytes = meta.free_pages.page_bytes;
  if (meta.magic != kMagic || meta.version != kDataVersion || !std::has_single_bit(page_bytes) || page_bytes < 512 ||
      page_bytes > 65536) {
    throw InputError("{}: its header is damaged, or is not that of LMDB 0.9 on a 64-bit, little-endian host",
                     file.path().string());
  }
  return meta;
}

}  // namespace

bool LmdbFile::recognizes(const InputFile& file) {
  // Other builds of LMDB have the magic number a little earlier or later. They are recognized to be refused by name.
  const std::string head = file.head(28);
  const size_t found = head.find(std::string_view(reinterpret_cast<const char*>(&kMagic), sizeof kMagic));
  return head.starts_with(std::string_view("\0\0\0\0", 4)) && found != std::string::npos;
}

LmdbFile::LmdbFile(const std::filesystem::path& path) : file_(path, Use::data) {
  const MetaPage first = read_meta(file_, 0);
  page_bytes_ = first.free_pages.page_bytes;
  const MetaPage second = read_meta(file_, page_bytes_);
  const Tree& tree = (second.transaction > first.transaction ? second : first).main;
  if (tree.records == 0) return;
  if (tree.depth < 1 || tree.depth > kMaxDepth) throw InputError("{}: its header is damaged", path.string());

  std::vector<bool> seen(file_.size() / page_bytes_);
  add_leaves(offset_of(tree.root) / page_bytes_, tree.depth, seen);
  if (std::cmp_not_equal(size_, tree.records)) {
    throw InputError("{}: is damaged, or has duplicate keys: {} records were found of {}", path.string(), size_,
                     tree.records);
  }
  leaves_.shrink_to_fit();
}

int64_t LmdbFile::offset_of(uint64_t page) const {
  if (std::cmp_greater_equal(page, file_.size() / page_bytes_)) {
    throw InputError("{}: is cut short or damaged: it refers to page {}, but has only {}", file_.path().string(), page,
                     file_.size() / page_bytes_);
  }
  return static_cast<int64_t>(page) * page_bytes_;
}

void LmdbFile::add_leaves(int64_t number, int64_t depth, std::vector<bool>& seen) {  // NOLINT(misc-no-recursion)
  const std::string bytes = file_.read(number * page_bytes_, page_bytes_);
  const Page page(file_, number, bytes, depth == 1 ? PageHeader::kLeaf : PageHeader::kBranch);
  page.expect(!seen[number]);
  seen[number] = true;

  for (int64_t i = 0; i < page.node_count(); ++i) {
    const size_t offset = page.node_offset(i);
    const auto node = page.load<NodeHeader>(offset);
    if (depth > 1) {
      add_leaves(offset_of(uint64_t{node.flags} << 32 | node.size) / page_bytes_, depth - 1, seen);
    } else if (node.flags == NodeHeader::kOverflows) {
      // Finds a file that is cut short now, rather than in the middle of training.
      const int64_t start = offset_of(page.load<uint64_t>(offset + sizeof node + node.key_size));
      offset_of((start + sizeof(PageHeader) + node.size - 1) / page_bytes_);
    } else if (node.flags != 0) {
      throw InputError("{}: has named databases or duplicate keys, which Caffe's data do not", file_.path().string());
    }
  }
  if (depth == 1) {
    leaves_.push_back({number, size_});
    size_ += page.node_count();
  }
}

LmdbFile::Record LmdbFile::read(int64_t index, std::string& scratch) const {
  const Leaf& leaf = *std::prev(std::ranges::upper_bound(leaves_, index, {}, &Leaf::first_record));
  const std::span<char> bytes = room_in(scratch, page_bytes_);
  file_.read(leaf.page * page_bytes_, bytes);
  const Page page(file_, leaf.page, bytes, PageHeader::kLeaf);

  const size_t offset = page.node_offset(index - leaf.first_record);
  const auto node = page.load<NodeHeader>(offset);
  const size_t key_offset = offset + sizeof node;
  const size_t value_offset = key_offset + node.key_size;
  if (node.flags != NodeHeader::kOverflows)
    return {page.slice(key_offset, node.key_size), page.slice(value_offset, node.size)};

  if (node.size > kMaxValueBytes) {
    throw InputError("{}: record {} has {} bytes; the limit is {}", file_.path().string(), index, node.size,
                     kMaxValueBytes);
  }
  const int64_t start = offset_of(page.load<uint64_t>(value_offset));
  // The scratch space may move as it grows, so `page` is not used from here on.
  const std::span<char> run =
      room_in(scratch, page_bytes_ + int64_t{sizeof(PageHeader)} + node.size).subspan(page_bytes_);
  file_.read(start, run);
  return {std::string_view(scratch).substr(key_offset, node.key_size),
          Page(file_, start / page_bytes_, run, PageHeader::kOverflow).slice(sizeof(PageHeader), node.size)};
}

}  // namespace convoy
