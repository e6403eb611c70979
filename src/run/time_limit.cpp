#include "run/time_limit.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <ranges>
#include <sstream>
#include <string>
#include <utility>

#include "core/environment.h"
#include "core/words.h"
#include "launch/attempt.h"
#include "launch/process.h"
#include "storage/descriptor.h"

namespace convoy {
namespace {

/// Takes seconds since 1970.
std::optional<double> seconds_until(std::string_view text) {
  const double time = as_number<double>(text).value_or(0);
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return time > 0 ? std::optional(time - now.count()) : std::nullopt;
}

/// What squeue prints for the job: a line with an id and its end, and for each other task of its array.
std::string ask_squeue(const std::string& job) {
  constexpr int kPatienceMs = 10'000;
  auto [ours, theirs] = socket_pair();
  Child::Options options = {.words = {"squeue", "--noheader", "--format=%A %e", "--jobs=" + job},
                            .output = theirs.number(),
                            .is_foreign = true};
  options.environment["SLURM_TIME_FORMAT"] = "%s";
  const Child squeue(std::move(options));
  theirs = Descriptor();

  std::string output;
  std::array<char, 4096> piece{};
  for (pollfd readable = {ours.number(), POLLIN, 0}; ::poll(&readable, 1, kPatienceMs) > 0;) {
    const ssize_t count = ::read(ours.number(), piece.data(), piece.size());
    if (count <= 0) break;
    output.append(piece.data(), count);
  }
  return output;
}

}  // namespace

std::optional<double> parse_duration(std::string_view text) {
  constexpr double kMaxSeconds = 1e9;
  if (const std::optional<double> seconds = as_number<double>(text)) {
    return *seconds >= 0 && *seconds <= kMaxSeconds ? seconds : std::nullopt;
  }

  const size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  const std::optional<uint32_t> days = has_days ? as_number<uint32_t>(text.substr(0, dash)) : 0;
  if (has_days) text.remove_prefix(dash + 1);
  const auto fields = 1 + std::ranges::count(text, ':');
  if (!days || text.empty() || fields > 3) return std::nullopt;

  // After days the fields begin with hours, and otherwise they end with seconds.
  double unit = has_days || fields == 3 ? 3600 : 60;
  double seconds = 24 * 3600.0 * *days;
  for (const auto field : std::views::split(text, ':')) {
    const std::optional<uint32_t> count = as_number<uint32_t>(std::string_view(field.begin(), field.end()));
    if (!count) return std::nullopt;
    seconds += unit * *count;
    unit /= 60;
  }
  return seconds <= kMaxSeconds ? std::optional(seconds) : std::nullopt;
}

double remainder_of(double limit) { return limit - current_attempt().elapsed - process_age(); }

std::optional<double> slurm_seconds_left(const Notify& notify) {
  if (const auto seconds = seconds_until(environment::variable("SLURM_JOB_END_TIME"))) return seconds;
  const char* job = std::getenv("SLURM_JOB_ID");
  if (job == nullptr) return std::nullopt;

  std::istringstream lines(ask_squeue(job));
  for (std::string id, end; lines >> id >> end;) {
    if (id == job) return seconds_until(end);  // A job without a limit has a word there.
  }
  notify(fmt::format("squeue does not tell when job {} ends; give --time-limit for a stop in good time", job));
  return std::nullopt;
}

}  // namespace convoy
