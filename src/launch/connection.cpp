#include "launch/connection.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <iterator>
#include <sstream>
#include <tuple>
#include <utility>

#include "core/environment.h"
#include "launch/agent.h"

namespace convoy {
namespace {

constexpr size_t kLongestComplaint = 1000;

/// How their names begin.
constexpr auto kExported = std::to_array<std::string_view>(
    {"CONVOY_",    "UCX_",        "MPIR_CVAR_",  "FI_",       "OMP_",     "KMP_",
     "DNNL_",      "ONEDNN_",     "NCCL_",       "CUDNN_",    "PYTORCH_", "CUDA_DEVICE_ORDER",
     "HADOOP_",    "KRB5",        "AWS_",        "SSL_CERT_", "CURL_CA_", "LD_LIBRARY_PATH",
     "http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy",  "NO_PROXY"});

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '-'; };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::vector<std::string> remote_shell(double timeout) {
  std::istringstream text(environment::variable("CONVOY_SSH"));
  std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
  if (!words.empty()) return words;
  return {"ssh", "-T", "-x", "-oBatchMode=yes", fmt::format("-oConnectTimeout={:.0f}", std::ceil(timeout))};
}

bool can_write(int descriptor) {
  pollfd request = {.fd = descriptor, .events = POLLOUT};
  return poll(&request, 1, 0) > 0;
}

}  // namespace

Connection::Connection(const Host& host, const std::string& program, double timeout)
    : Connection(host, program, timeout, socket_pair()) {}

Connection::Connection(const Host& host, const std::string& program, double timeout,
                       std::pair<Descriptor, Descriptor> ends)
    : socket_(std::move(ends.first)), channel_(socket_.number(), socket_.number()) {
  Child::Options options = {.words = {program}, .input = ends.second.number(), .output = ends.second.number()};
  Descriptor its_errors;
  if (!host.is_local) {
    std::tie(errors_, its_errors) = socket_pair();
    options.words = remote_shell(timeout);
    options.words.insert(options.words.end(), {host.name, shell_word(program)});
    options.errors = its_errors.number();
    options.detached = true;
  }
  std::ranges::move(agent_arguments(), std::back_inserter(options.words));
  child_.emplace(options);
}

std::vector<Message> Connection::receive() {
  std::vector<Message> messages = channel_.receive();
  reached_ |= !messages.empty();
  relay_errors();
  return messages;
}

/// Only as fast as it is read. If the supervisor waited for a pager, the agents would take it for dead.
void Connection::relay_errors() {
  const bool has_ended = channel_.is_closed() && child_->status();
  while (errors_ && can_write(STDERR_FILENO)) {
    const std::optional<std::string> bytes = read_available(errors_.number());
    held_ += bytes.value_or("");
    if (reached_) held_.erase(0, std::max<ssize_t>(0, write(STDERR_FILENO, held_.data(), held_.size())));
    if (bytes && !bytes->empty()) continue;
    if (!bytes || has_ended) errors_ = Descriptor();  // ssh may leave it open in a master that persists.
    break;
  }
}

void Connection::watch(Poller& poller) const {
  channel_.watch(poller);
  if (errors_ && can_write(STDERR_FILENO)) poller.watch(errors_.number());
}

void Connection::hang_up() { shutdown(socket_.number(), SHUT_WR); }

int Connection::fatal_signal() {
  const int status = child_->status().value_or(0);
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

std::string Connection::complaint() const {
  std::istringstream text(held_.substr(held_.size() - std::min(held_.size(), kLongestComplaint)));
  std::string line;
  for (std::string word; text >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

Environment exported_environment() {
  Environment variables = own_environment();
  std::erase_if(variables, [](const auto& entry) {
    return std::ranges::none_of(kExported, [&](std::string_view start) { return entry.first.starts_with(start); });
  });
  return variables;
}

}  // namespace convoy
