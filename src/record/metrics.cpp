#include "record/metrics.h"

#include <cerrno>
#include <cmath>
#include <nlohmann/json.hpp>
#include <system_error>

#include "core/error.h"
#include "record/event_file.h"

namespace convoy {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const Scores& scores) {
  Json object = Json::object();
  for (const Score& score : scores) object[score.name] = score.value;
  return object;
}

std::string to_line(const Json& object) { return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'; }

/// Tags them GROUP/NAME, where the name is as its line has it: in UTF-8.
void add_scalars(Scores& scalars, const std::string& group, const Scores& scores) {
  for (const Score& score : scores) scalars.push_back({Json::parse(to_line(group + '/' + score.name)), score.value});
}

/// The length of what was written before the checkpoint. The test at an iteration comes after its checkpoint.
uintmax_t lines_before(std::istream& file, int64_t checkpoint) {
  uintmax_t read = 0;
  uintmax_t kept = 0;
  for (std::string line; std::getline(file, line) && !file.eof();) {  // A last line without its end was cut short.
    read += line.size() + 1;
    const auto object = nlohmann::json::parse(line, nullptr, false);
    if (object.contains("iteration") && object["iteration"].is_number_integer()) {
      const auto iteration = object["iteration"].get<int64_t>();
      if (iteration > checkpoint || (iteration == checkpoint && object.contains("test"))) break;
    }
    kept = read;
  }
  return kept;
}

}  // namespace

MetricsLog::File::File(std::filesystem::path path, Measure bytes_before, int64_t checkpoint)
    : path_(std::move(path)), stream_(path_, std::ios::app) {
  std::error_code error(errno, std::generic_category());
  if (stream_) {
    std::ifstream earlier(path_);
    const uintmax_t kept = bytes_before(earlier, checkpoint);
    std::filesystem::resize_file(path_, kept, error);
    was_empty_ = kept == 0;
  }
  if (!stream_ || error) throw RunError("cannot write {}: {}", path_.string(), error.message());
}

void MetricsLog::File::append(const std::string& bytes) {
  stream_ << bytes << std::flush;
  if (!stream_) throw RunError("cannot write {}: {}", path_.string(), std::generic_category().message(errno));
}

MetricsLog::MetricsLog(const std::filesystem::path& lines_file, const std::filesystem::path& events_file,
                       int64_t iteration)
    : lines_(lines_file, lines_before, iteration), events_(events_file, events::bytes_before, iteration) {
  if (events_.was_empty()) events_.append(events::header());
}

void MetricsLog::add_training(int64_t iteration, double loss, double rate, const Scores& outputs) {
  Scores scalars = {{"loss", loss}};
  if (!std::isnan(rate)) scalars.push_back({"rate", rate});
  Json line = {{"iteration", iteration}};
  line.update(describe(scalars));
  line["train"] = describe(outputs);
  lines_.append(to_line(line));
  add_scalars(scalars, "train", outputs);
  events_.append(events::record(iteration, scalars));
}

void MetricsLog::add_test(int64_t iteration, const Scores& outputs, const Scores& metrics) {
  Json line = {{"iteration", iteration}, {"test", describe(outputs)}};
  if (!metrics.empty()) line["metrics"] = describe(metrics);
  lines_.append(to_line(line));
  Scores scalars;
  add_scalars(scalars, "test", outputs);
  add_scalars(scalars, "metrics", metrics);
  events_.append(events::record(iteration, scalars));
}

}  // namespace convoy
