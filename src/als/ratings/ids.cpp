#include "als/ratings/ids.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "core/error.h"
#include "core/words.h"

namespace convoy::als {
namespace {

/// As bytes, ids are this header, a number for each, and any texts. The number is the id, or where its text ends.
struct Header {
  int32_t version = 1;
  int32_t is_text = 0;
  int64_t count = 0;
};

template <typename T>
void sort_distinct(std::vector<T>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  if (std::ssize(ids) > Ids::kMaxCount) throw InputError("there are more than {} different ids", Ids::kMaxCount);
}

}  // namespace

std::optional<int64_t> plain_integer(std::string_view text) {
  if ((text.starts_with('0') && text.size() > 1) || text.starts_with("-0")) return std::nullopt;
  return as_number<int64_t>(text);
}

Ids::Ids(std::vector<int64_t> integers, std::vector<std::string_view> texts) {
  sort_distinct(integers);
  if (texts.empty()) {
    integers_.assign(integers.begin(), integers.end());
    return;
  }
  std::vector<std::string> spelled(integers.size());
  std::ranges::transform(integers, spelled.begin(), [](int64_t id) { return fmt::to_string(id); });
  texts.insert(texts.end(), spelled.begin(), spelled.end());
  sort_distinct(texts);
  ends_.reserve(texts.size());
  for (const std::string_view text : texts) ends_.push_back(std::ssize(texts_.append(text)));
}

std::string_view Ids::text_at(int32_t place) const {
  const int64_t begin = place == 0 ? 0 : ends_[place - 1];
  return std::string_view(texts_).substr(begin, ends_[place] - begin);
}

std::string Ids::text(int32_t place) const {
  return is_text() ? std::string(text_at(place)) : fmt::to_string(integers_[place]);
}

int32_t Ids::find(int64_t id) const {
  if (is_text()) return find(fmt::to_string(id));
  const auto found = std::ranges::lower_bound(integers_, id);
  return found != integers_.end() && *found == id ? static_cast<int32_t>(found - integers_.begin()) : kUnknown;
}

int32_t Ids::find(std::string_view id) const {
  if (!is_text()) {
    const std::optional<int64_t> integer = plain_integer(id);
    return integer ? find(*integer) : kUnknown;
  }
  const auto places = std::views::iota(0, size());
  const auto found = std::ranges::lower_bound(places, id, {}, [&](int32_t place) { return text_at(place); });
  return found != places.end() && text_at(*found) == id ? *found : kUnknown;
}

std::vector<int32_t> Ids::places_in(const Ids& other) const {
  std::vector<int32_t> places(size());
  for (int32_t i = 0; i < size(); ++i) places[i] = is_text() ? other.find(text_at(i)) : other.find(integers_[i]);
  return places;
}

Ids Ids::united(const Ids& a, const Ids& b) {
  std::vector<int64_t> integers;
  std::vector<std::string_view> texts;
  texts.reserve(a.ends_.size() + b.ends_.size());
  std::ranges::set_union(a.integers_, b.integers_, std::back_inserter(integers));
  for (const Ids* ids : {&a, &b}) {
    for (int32_t i = 0; i < std::ssize(ids->ends_); ++i) texts.push_back(ids->text_at(i));
  }
  return Ids(std::move(integers), std::move(texts));
}

std::string Ids::to_bytes() const {
  const Header header{.is_text = is_text() ? 1 : 0, .count = size()};
  const std::vector<int64_t>& numbers = is_text() ? ends_ : integers_;
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes.append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(int64_t)).append(texts_);
  return bytes;
}

Ids Ids::from_bytes(std::string_view bytes) {
  const auto expect = [](bool is_sound) {
    if (!is_sound) throw InputError("its ids are damaged");
  };
  Header header;
  expect(bytes.size() >= sizeof header);
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes.remove_prefix(sizeof header);
  if (header.version > Header().version) {
    throw InputError("its ids are of version {}, and this release reads up to {}", header.version, Header().version);
  }
  expect(header.count >= 0 && header.count <= std::min<int64_t>(kMaxCount, bytes.size() / sizeof(int64_t)));

  Ids ids;
  std::vector<int64_t>& numbers = header.is_text != 0 ? ids.ends_ : ids.integers_;
  numbers.resize(header.count);
  const size_t length = numbers.size() * sizeof(int64_t);
  bytes.copy(reinterpret_cast<char*>(numbers.data()), length);
  ids.texts_ = bytes.substr(length);
  expect(std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end());
  expect(ids.is_text() ? numbers.front() >= 0 && numbers.back() == std::ssize(ids.texts_) : ids.texts_.empty());
  for (int32_t i = 1; i < std::ssize(ids.ends_); ++i) expect(ids.text_at(i - 1) < ids.text_at(i));
  return ids;
}

}  // namespace convoy::als
