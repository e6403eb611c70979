// The engine of a model that Python has loaded: see python/convoy/_channel.py, which is the other end.
//
// Messages travel on a socket that the parent passes down. Each is two 64-bit lengths, a JSON object and an Arrow
// stream. The engine speaks first, to describe the model; then it answers requests until the socket closes.

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "core/names.h"
#include "storage/descriptor.h"
#include "train/service.h"

namespace convoy::cli {
namespace {

constexpr int kProtocol = 1;
constexpr uint64_t kMaxPartBytes = uint64_t{1} << 32;

struct Message {
  std::string header;
  std::string stream;
};

class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}

  /// Nothing once the other end has closed.
  std::optional<Message> receive() const {
    std::array<uint64_t, 2> lengths{};
    if (!fill({reinterpret_cast<char*>(lengths.data()), sizeof lengths})) return std::nullopt;
    if (lengths[0] > kMaxPartBytes || lengths[1] > kMaxPartBytes) throw InputError("a request is beyond 4 GiB");
    Message message = {std::string(lengths[0], '\0'), std::string(lengths[1], '\0')};
    if (!fill(message.header) || !fill(message.stream)) return std::nullopt;
    return message;
  }

  void send(const Message& message) const {
    const std::array<uint64_t, 2> lengths = {message.header.size(), message.stream.size()};
    drain({reinterpret_cast<const char*>(lengths.data()), sizeof lengths});
    drain(message.header);
    drain(message.stream);
  }

 private:
  bool fill(std::span<char> bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = recv(socket_.number(), bytes.data(), bytes.size(), 0);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) return false;
      bytes = bytes.subspan(count);
    }
    return true;
  }

  void drain(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = ::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw RunError("cannot answer: {}", last_error().message());
      bytes.remove_prefix(count);
    }
  }

  Descriptor socket_;
};

Json describe(const Service& service) {
  const Graph& graph = service.predictions();
  Json::Members outputs;
  for (const Output& output : graph.outputs()) {
    outputs.emplace_back(output.name, Json::array(graph.shape(output.value).slice(1).dims()));
  }
  const std::optional<Ranking>& ranking = service.ranking();
  std::optional<std::string> task;
  if (ranking) task = name_of(service.task() ? service.task()->kind : Task::Kind::classes);
  if (service.task() && service.task()->kind == Task::Kind::regression) task = name_of(Task::Kind::regression);
  return Json::object({{"protocol", kProtocol},
                       {"task", task},
                       {"classes", Json::array(ranking ? ranking->names() : std::vector<std::string>())},
                       {"outputs", Json::object(outputs)}});
}

Message answer(Service& service, const Message& request) {
  const nlohmann::json header = nlohmann::json::parse(request.header);
  try {
    return {"{}", service.answer(request.stream, header.at("blobs"), header.at("ranks"))};
  } catch (const InputError& error) {
    return {Json::object({{"refusal", error.what()}}).text()};
  }
}

Report run(const Arguments& arguments, Collective& ranks, Console& console) {
  const char* socket = std::getenv("CONVOY_CHANNEL");
  if (socket == nullptr) throw InputError("serve is started by convoy.load() in Python; see predict --help");
  const Channel channel(std::stoi(socket));
  const Context context = make_context(arguments, ranks, console);
  Service service(arguments.request, context);
  channel.send({describe(service).text()});
  while (const std::optional<Message> request = channel.receive()) channel.send(answer(service, *request));
  return {.json = Json::object({})};
}

}  // namespace

Command serve_command() {
  return {
      .name = "serve",
      .summary = "Predict for the Python package",
      .example = "--model runs/first",
      .flags = {"--model", "--net", "--weights", "PREPROCESSING", "--batch", "--threads", "--convolutions", "--device"},
      .starts_workers = false,
      .hidden = true,
      .run = run};
}

}  // namespace convoy::cli
