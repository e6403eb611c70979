#include "train/skip_list.h"

#include <iomanip>
#include <sstream>

namespace convoy {

void SkipList::add(const Dataset& dataset, const Batch& batch) {
  if (limit_ == 0) return;
  std::ostringstream own;
  for (const BadRow& bad : batch.skipped) own << bad.row << ' ' << std::quoted(bad.problem);

  for (const std::string& part : engine_.peers().gather_all(own.str())) {
    std::istringstream skipped(part);
    for (BadRow bad; skipped >> bad.row >> std::quoted(bad.problem);) {
      std::string& fingerprint = fingerprints_[&dataset];
      if (fingerprint.empty()) fingerprint = dataset.fingerprint();
      const bool is_new = rows_.emplace(fingerprint, bad.row).second;
      if (size() > limit_) {
        throw InputError("{}. That makes {} unreadable samples, and --skip-bad is {}", bad.problem, size(), limit_);
      }
      if (is_new) engine_.context().notify(fmt::format("skipping {}", bad.problem));
    }
  }
}

std::string SkipList::save() const {
  std::string text;
  for (const auto& [fingerprint, row] : rows_) text += fmt::format("{} {} ", fingerprint, row);
  return text;
}

void SkipList::restore(const std::string& saved) {
  std::istringstream words(saved);
  for (std::pair<std::string, int64_t> row; words >> row.first >> row.second;) rows_.insert(row);
}

}  // namespace convoy
