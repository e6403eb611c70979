#include "als/ratings/columns.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "als/ratings/ids.h"
#include "core/words.h"

namespace convoy::als {
namespace {

using Header = std::span<const std::string>;

constexpr int kAbsent = -1;
constexpr std::string_view kAdvice = "name them after the path, as in FILE#USER+ITEM+RATING";

/// For each role, Spark's name and others. Any of them may end in "id".
constexpr auto kUsualNames = std::to_array<std::string_view>(
    {"user u uid username customer reviewer member visitor",
     "item i iid movie product article artist song track book isbn asin sku business",
     "rating r ratings score stars overall value weight count plays playcount clicks confidence bookrating"});
constexpr std::string_view kTimeNames = "timestamp time date datetime ts";

/// In lower case, without blanks and punctuation.
std::string plain_name(std::string_view name) {
  std::string plain = lower_case(name);
  std::erase_if(plain, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; });
  return plain;
}

bool is_called(std::string_view name, std::string_view names) {
  const std::string plain = plain_name(name);
  const std::vector<std::string_view> words = words_of(names, " ");
  return is_among(plain, words) || (plain.ends_with("id") && is_among(plain.substr(0, plain.size() - 2), words));
}

std::vector<int> places_where(Header header, const auto& holds) {
  std::vector<int> places;
  for (int place = 0; place < std::ssize(header); ++place) {
    if (holds(header[place])) places.push_back(place);
  }
  return places;
}

/// As it is spelled, or else in any case.
std::vector<int> places_named(Header header, std::string_view name) {
  std::vector<int> places = places_where(header, [&](const std::string& one) { return one == name; });
  if (!places.empty()) return places;
  return places_where(header, [&](const std::string& one) { return lower_case(one) == lower_case(name); });
}

std::vector<int> places_for(Header header, Role role) {
  std::vector<int> places = places_where(header, [&](auto& name) { return is_called(name, kRoleNames[role]); });
  if (!places.empty()) return places;
  return places_where(header, [&](const std::string& name) { return is_called(name, kUsualNames[role]); });
}

int picked_place(Header header, size_t width, const std::string& pick) {
  const std::vector<int> places = places_named(header, pick);
  if (places.size() > 1) throw InputError("several columns are called {:?}; pick one by its number", pick);
  if (places.size() == 1) return places[0];
  const int64_t number = plain_integer(pick).value_or(0);
  if (number >= 1 && number <= static_cast<int64_t>(width)) return static_cast<int>(number - 1);
  if (header.empty())
    throw InputError("it has no column {:?}: no line names it, and the numbers end at {}", pick, width);
  throw InputError("it has no column {:?}, only {::?}", pick, header);
}

std::vector<int> picked_places(Header header, size_t width, const Wanted& wanted) {
  const size_t count = wanted.picks.size();
  if (wanted.is_list ? count != 1 : count < 2 || count > 3) {
    throw InputError("{} column(s) follow the '#'; give {}", count,
                     wanted.is_list ? "one" : "USER+ITEM+RATING or USER+ITEM");
  }
  std::vector<int> places;
  for (const std::string& pick : wanted.picks) {
    const int place = picked_place(header, width, pick);
    if (std::ranges::count(places, place) > 0) throw InputError("the column {:?} is picked twice", pick);
    places.push_back(place);
  }
  return places;
}

/// Usual names decide. The roles that have none take the other columns in order, if there are no more than they need.
std::vector<int> named_places(Header header, const Notify& notify) {
  std::vector<int> places;
  // An index of pandas has no name in CSV, and such a one in Parquet.
  std::vector<int> spare = places_where(header, [](const std::string& name) {
    return !name.empty() && !name.starts_with("__index_level_") && !is_called(name, kTimeNames);
  });
  for (const Role role : {kUser, kItem, kRating}) {
    const std::vector<int> found = places_for(header, role);
    if (found.size() > 1) {
      throw InputError("both {:?} and {:?} could be the {}; {}", header[found[0]], header[found[1]], kRoleNames[role],
                       kAdvice);
    }
    places.push_back(found.empty() ? kAbsent : found[0]);
    std::erase(spare, places.back());
  }
  if (places[kRating] == kAbsent && std::ssize(spare) < std::ranges::count(places, kAbsent)) places.pop_back();
  const int64_t open = std::ranges::count(places, kAbsent);
  if (open == 0) return places;
  if (std::ssize(spare) != open) {
    throw InputError("cannot tell the user, the item and the rating among the columns {::?}; {}", header, kAdvice);
  }
  std::vector<std::string> told;
  auto next = spare.begin();
  for (size_t role = 0; role < places.size(); ++role) {
    if (places[role] == kAbsent) places[role] = *next++;
    told.push_back(fmt::format("{:?} as the {}", header[places[role]], kRoleNames[role]));
  }
  notify(fmt::format("reading {}", fmt::join(told, ", ")));
  return places;
}

}  // namespace

std::optional<Columns> Columns::under(Header header) const {
  if (names.empty()) return std::nullopt;
  Columns found = *this;
  found.width = header.size();
  for (size_t role = 0; role < names.size(); ++role) {
    const std::vector<int> named = places_named(header, names[role]);
    if (named.empty()) return std::nullopt;
    if (std::ranges::count(named, places[role]) == 0) found.places[role] = named[0];
  }
  return found;
}

bool names_columns(Header row, const Wanted& wanted) {
  const auto is_name = [](const std::string& pick) { return !plain_integer(pick); };
  if (const auto pick = std::ranges::find_if(wanted.picks, is_name); pick != wanted.picks.end()) {
    return !places_named(row, *pick).empty();
  }
  const bool has_user = !places_for(row, kUser).empty();
  const bool has_item = !places_for(row, kItem).empty();
  return wanted.is_list ? has_user || has_item || !places_named(row, "id").empty() : has_user && has_item;
}

Columns choose_columns(Header header, size_t width, const Wanted& wanted, const Notify& notify) {
  Columns columns{.width = width};
  if (width < (wanted.is_list ? 1U : 2U)) {
    throw InputError("it has {} column(s), where a user and an item are needed", width);
  }
  if (!wanted.picks.empty()) {
    columns.places = picked_places(header, width, wanted);
  } else if (wanted.is_list) {
    columns.places = {width > 1 && !header.empty() && header[0].empty() ? 1 : 0};
  } else if (header.empty()) {
    columns.places = {kUser, kItem, kRating};
    columns.places.resize(std::min(width, columns.places.size()));
  } else {
    columns.places = named_places(header, notify);
  }
  for (const int place : columns.places) {
    if (!header.empty()) columns.names.push_back(header[place]);
  }
  return columns;
}

}  // namespace convoy::als
