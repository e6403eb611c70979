#include "run/agreement.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/plural.h"
#include "launch/hosts.h"

namespace convoy {
namespace {

constexpr size_t kMostShown = 4;  // Of a term's values, and of a value's ranks.

struct Party {
  std::string host;
  Terms terms;
};

std::string encode(const Party& party) {
  std::string bytes = party.host + '\0';
  for (const auto& [name, value] : party.terms) bytes += fmt::format("{}{}{}{}", name, '\0', value, '\0');
  return bytes;
}

Party decode(const std::string& bytes) {
  std::istringstream fields(bytes);
  Party party;
  std::getline(fields, party.host, '\0');
  for (std::string name; std::getline(fields, name, '\0');) std::getline(fields, party.terms[name], '\0');
  return party;
}

/// Such as "0.1 on ranks 0 (a), 1 (a)", for each value that some party gives the term.
std::vector<std::string> factions(const std::vector<Party>& parties, const std::string& name) {
  using Faction = std::pair<std::string, std::vector<std::string>>;
  std::vector<Faction> found;
  for (size_t rank = 0; rank < parties.size(); ++rank) {
    const auto& [host, terms] = parties[rank];
    const std::string value = terms.contains(name) ? terms.at(name) : "not given";
    auto faction = std::ranges::find(found, value, &Faction::first);
    if (faction == found.end()) faction = found.insert(faction, {value, {}});
    faction->second.push_back(fmt::format("{} ({})", rank, host));
  }
  std::vector<std::string> phrases;
  phrases.reserve(found.size());
  for (const auto& [value, members] : found) {
    phrases.push_back(
        fmt::format("{} on rank{} {}", value, members.size() > 1 ? "s" : "", abridged(members, kMostShown)));
  }
  return phrases;
}

}  // namespace

void expect_agreement(Collective& ranks, const Terms& own) {
  std::vector<Party> parties;
  std::set<std::string> names;
  for (const std::string& bytes : ranks.gather_all(encode({host_name(), own}))) {
    for (const auto& [name, value] : parties.emplace_back(decode(bytes)).terms) names.insert(name);
  }
  std::vector<std::string> differences;
  for (const std::string& name : names) {
    const std::vector<std::string> phrases = factions(parties, name);
    if (phrases.size() > 1)
      differences.push_back(fmt::format("{} is {}", name, abridged(phrases, kMostShown, ", but ")));
  }
  if (differences.empty()) return;
  throw InputError("the ranks differ: {}. Give them all the same program, flags and files",
                   fmt::join(differences, "; "));
}

void check_on_first_rank(Collective& ranks, const std::function<void()>& check) {
  std::string refusal;
  try {
    if (ranks.rank() == 0) check();
  } catch (const InputError& error) {
    refusal = error.what();
  }
  refusal = ranks.gather_all(refusal)[0];
  if (!refusal.empty()) throw InputError("{}", refusal);
}

}  // namespace convoy
