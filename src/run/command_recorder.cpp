#include "run/command_recorder.h"

#include <unistd.h>

#include <limits>
#include <utility>

#include "core/clock.h"
#include "core/words.h"
#include "launch/hosts.h"
#include "run/record_folder.h"

namespace convoy {
namespace {

bool names_a_secret(std::string_view word) {
  const std::string name = lower_case(word);
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  return has("secret") || has("password") || name.ends_with("token") || name.ends_with("key");
}

}  // namespace

CommandRecorder::CommandRecorder(std::vector<std::string> words, std::optional<pid_t> process,
                                 std::set<int> storage_ports, bool is_fine)
    : words_(without_secrets(std::move(words))),
      has_command_(process.has_value()),
      began_(steady_seconds()),
      file_name_(fmt::format("watch-{}-{:.0f}-{}.json", plain_name(host_name()), clock_(began_), getpid())),
      sampler_({.process = process,
                .with_descendants = true,
                .with_host = true,
                .is_fine = is_fine,
                .storage_ports = std::move(storage_ports)}) {}

HostRecord CommandRecorder::host(double since) const {
  HostRecord record = {.name = host_name(), .clock_error = clock_.error(), .use = sampler_.host(since)};
  if (has_command_) record.command = sampler_.usage(since);
  return record;
}

std::string CommandRecorder::snapshot(std::optional<int> status) {
  if (status) sampler_.stop();
  clock_.follow_host();
  const std::string title = words_.empty() ? host_name() : std::filesystem::path(words_[0]).filename().string();
  const JobDescription job = {.command = "watch", .title = title, .words = words_};
  TraceFile file = {.job = job,
                    .start = clock_(began_),
                    .is_complete = status.has_value(),
                    .host = host(std::numeric_limits<double>::lowest()),
                    .contacts = sampler_.contacts()};
  file.end = steady_seconds();
  if (has_command_) file.host->exit_status = status;
  return encode(std::move(file), clock_);
}

std::vector<std::string> without_secrets(std::vector<std::string> words) {
  constexpr std::string_view kHidden = "***";
  bool follows_flag = false;
  for (std::string& word : words) {
    const bool is_flag = word.starts_with('-') && word.find('=') == std::string::npos && names_a_secret(word);
    if (std::exchange(follows_flag, is_flag) && !word.starts_with('-')) word = kHidden;
    for (size_t sign = word.find('='); sign != std::string::npos; sign = word.find('=', sign + 1)) {
      if (names_a_secret(word.substr(0, sign))) word.replace(sign + 1, std::string::npos, kHidden);
    }
    // SCHEME://USER:PASSWORD@HOST, where a key may have slashes.
    const size_t scheme = word.find("://");
    const size_t at = word.rfind('@');
    if (scheme != std::string::npos && at != std::string::npos && word.find(':', scheme + 1) < at)
      word.replace(scheme + 3, at - scheme - 3, kHidden);
  }
  return words;
}

}  // namespace convoy
