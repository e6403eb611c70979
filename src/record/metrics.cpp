#include "record/metrics.h"

#include <cerrno>
#include <nlohmann/json.hpp>
#include <system_error>

#include "core/error.h"

namespace convoy {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const Scores& scores) {
  Json object = Json::object();
  for (const Score& score : scores) object[score.name] = score.value;
  return object;
}

std::string to_line(const Json& object) { return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'; }

/// The length of what was written before the checkpoint. The test at an iteration comes after its checkpoint.
uintmax_t bytes_before(const std::filesystem::path& path, int64_t checkpoint) {
  std::ifstream file(path);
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

MetricsLog::MetricsLog(std::filesystem::path file, int64_t iteration)
    : path_(std::move(file)), file_(path_, std::ios::app) {
  std::error_code error(errno, std::generic_category());
  if (file_) std::filesystem::resize_file(path_, bytes_before(path_, iteration), error);
  if (!file_ || error) throw RunError("cannot write {}: {}", path_.string(), error.message());
}

void MetricsLog::add_training(int64_t iteration, double loss, double rate, const Scores& outputs) {
  append(to_line({{"iteration", iteration}, {"loss", loss}, {"rate", rate}, {"train", describe(outputs)}}));
}

void MetricsLog::add_test(int64_t iteration, const Scores& scores) {
  append(to_line({{"iteration", iteration}, {"test", describe(scores)}}));
}

void MetricsLog::append(const std::string& line) {
  file_ << line << std::flush;
  if (!file_) throw RunError("cannot write {}: {}", path_.string(), std::generic_category().message(errno));
}

}  // namespace convoy
