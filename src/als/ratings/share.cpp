#include "als/ratings/share.h"

#include <algorithm>
#include <array>
#include <bit>

#include "als/ratings/division.h"
#include "core/random.h"
#include "storage/checksum.h"

namespace convoy::als {
namespace {

/// In each round a rank passes on all that it knows, twice as far as before. So none holds more than two sets at once.
Ids unite(const std::vector<Spool>& spools, Numbering Spool::* side, Collective& ranks) {
  Ids ids;
  for (const Spool& spool : spools) ids = Ids::united(ids, (spool.*side).ids());
  for (int distance = 1; distance < ranks.size(); distance *= 2) {
    std::vector<std::string> to_each(ranks.size());
    to_each[(ranks.rank() + distance) % ranks.size()] = ids.to_bytes();
    const int sender = (ranks.rank() + ranks.size() - distance) % ranks.size();
    ids = Ids::united(ids, Ids::from_bytes(ranks.exchange(std::move(to_each))[sender]));
  }
  return ids;
}

/// One "NULL" among a million numbers is more likely a gap than a customer.
void tell_of_stray_texts(const Ids& ids, Role role, const std::string& uri, const Notify& notify) {
  if (!ids.is_text()) return;
  std::vector<int32_t> strays;
  for (int32_t place = 0; place < ids.size(); ++place) {
    if (!plain_integer(ids.text(place))) strays.push_back(place);
  }
  if (strays.empty() || std::ssize(strays) > ids.size() / 2) return;
  notify(fmt::format("{}: the ids of {}s are read as texts, since {} of {} are not plain integers, such as {:.60?}",
                     uri, kRoleNames[role], strays.size(), ids.size(), ids.text(strays[0])));
}

}  // namespace

RatingsShare::RatingsShare(const std::string& uri, Collective& ranks, int threads, const Notify& notify) {
  const RatingFiles files(uri, notify);
  const Columns columns = files.files.empty() ? Columns() : columns_of(files, false, notify);
  Solo alone;
  spools_ = read_divided(files, columns, files.is_own ? alone : ranks, threads);
  users_ = unite(spools_, &Spool::users, ranks);
  items_ = unite(spools_, &Spool::items, ranks);
  for (Spool& spool : spools_) spool.settle(users_, items_);

  const auto own = static_cast<double>(size());
  std::array<double, 2> counts{own, columns.has_ratings() ? own : 0};
  ranks.sum(counts);
  total_ = static_cast<int64_t>(counts[0]);
  has_values_ = counts[1] > 0;
  if (total_ == 0) throw InputError("{}: has no ratings", uri);
  if (has_values_ && counts[1] < counts[0])
    throw InputError("{}: only some of the shares have a column of ratings", uri);
  tell_of_stray_texts(users_, kUser, uri, notify);
  tell_of_stray_texts(items_, kItem, uri, notify);
}

RatingsShare::RatingsShare(RatingsShare&&) noexcept = default;
RatingsShare& RatingsShare::operator=(RatingsShare&&) noexcept = default;
RatingsShare::~RatingsShare() = default;

int64_t RatingsShare::size() const {
  int64_t count = 0;
  for (const Spool& spool : spools_) count += spool.size();
  return count;
}

int64_t RatingsShare::blocks() const {
  int64_t count = 0;
  for (const Spool& spool : spools_) count += spool.blocks();
  return count;
}

std::vector<Rating> RatingsShare::block(int64_t index) const {
  auto spool = spools_.begin();
  for (; index >= spool->blocks(); ++spool) index -= spool->blocks();
  return spool->block(index);
}

std::string RatingsShare::fingerprint(Collective& ranks) const {
  uint64_t own = 0;
  for (int64_t index = 0; index < blocks(); ++index) {
    for (const Rating& rating : block(index)) {
      own += Random(rating.user).fork(rating.item).bits(std::bit_cast<uint32_t>(rating.value));
    }
  }
  uint64_t sum = 0;
  for (const std::string& part : ranks.gather_all(fmt::to_string(own))) sum += std::stoull(part);
  Checksum checksum;
  for (const std::string& field : {users_.to_bytes(), items_.to_bytes(), fmt::to_string(sum)})
    checksum.add_field(field);
  return checksum.hex();
}

Ids read_ids(const std::string& uri, const Notify& notify) {
  const RatingFiles files(uri, notify);
  Solo alone;
  Ids ids;
  if (!files.files.empty()) {
    const Columns columns = columns_of(files, true, notify);
    if (columns.width > 1 && files.picks.empty()) {
      // Of a table of ratings, users would pass for items wherever both are small integers.
      const std::string column = columns.names.empty() ? "1" : fmt::format("{:?}", columns.names[0]);
      notify(fmt::format("{}: reading the ids in column {}; for another, write #NAME or #NUMBER after the path", uri,
                         column));
    }
    ids = read_divided(files, columns, alone, 1).front().users.ids();
  }
  if (ids.size() == 0) throw InputError("{}: has no ids", uri);
  return ids;
}

}  // namespace convoy::als
