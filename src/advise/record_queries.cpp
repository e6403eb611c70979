#include "advise/record_queries.h"

namespace convoy {

std::string setting_of(const Record& record, const std::string& name) {
  const auto found = record.job.settings.find(name);
  return found != record.job.settings.end() ? found->second : "";
}

bool is_on_gpu(const Record& record) { return setting_of(record, "device") == "gpu"; }

std::vector<std::vector<Bucket>> buckets_by_step(const std::vector<Bucket>& buckets) {
  std::vector<std::vector<Bucket>> steps;
  for (const Bucket& bucket : buckets) {
    if (steps.empty() || steps.back().back().iteration != bucket.iteration) steps.emplace_back();
    steps.back().push_back(bucket);
  }
  if (steps.size() > 1) steps.erase(steps.begin());
  return steps;
}

}  // namespace convoy
