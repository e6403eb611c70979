#include "launch/messages.h"

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "core/error.h"

// A message is a marker and then, as one string, its index in the variant and its fields. A string or a container is
// its size and its items. Numbers lie as they do in memory.

namespace convoy {
namespace {

constexpr std::string_view kMarker("\0convoy\0", 8);

auto fields(ProcessId& x) { return std::tie(x.number, x.start_ticks); }
auto fields(Interface& x) { return std::tie(x.name, x.address, x.prefix, x.megabits, x.has_default_route); }
auto fields(Ports& x) { return std::tie(x.interfaces, x.rdma); }
auto fields(Alarm& x) { return std::tie(x.cause, x.seconds, x.ranks, x.hosts, x.hears_other_hosts); }
auto fields(Verdict& x) { return std::tie(x.status, x.output); }
auto fields(Failure& x) { return std::tie(x.kind, x.message); }
auto fields(message::Greeting& x) { return std::tie(x.timeout, x.leftovers); }
auto fields(message::Answer& x) { return std::tie(x.ports); }
auto fields(message::Start& x) {
  return std::tie(x.arguments, x.environment, x.directory, x.first_rank, x.ranks, x.shared_memory_file);
}
auto fields(message::Started& x) { return std::tie(x.process); }
auto fields(message::Pulse& x) { return std::tie(x.rank); }
auto fields(message::Pmi& x) { return std::tie(x.rank, x.bytes); }
auto fields(message::Joined& /*x*/) { return std::tie(); }
auto fields(message::Signal& x) { return std::tie(x.number); }
auto fields(message::Alarmed& x) { return std::tie(x.rank, x.alarm); }
auto fields(message::Ended& x) { return std::tie(x.rank, x.status); }

template <typename T>
void put(std::string& bytes, T&& value) {
  using Value = std::remove_cvref_t<T>;
  if constexpr (std::is_scalar_v<Value>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (requires { value.size(); }) {
    put(bytes, uint64_t{value.size()});
    for (auto& item : value) put(bytes, item);
  } else if constexpr (requires { value.first; }) {
    put(bytes, value.first);
    put(bytes, value.second);
  } else {
    std::apply([&](auto&... field) { (put(bytes, field), ...); }, fields(value));
  }
}

[[noreturn]] void refuse() { throw RunError("a message between the job's processes is damaged"); }

template <typename T>
T take(std::string_view& bytes) {
  T value{};
  if constexpr (std::is_scalar_v<T>) {
    if (bytes.size() < sizeof value) refuse();
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
  } else if constexpr (requires { value.size(); }) {
    for (auto left = take<uint64_t>(bytes); left > 0; --left) {
      value.insert(value.end(), take<typename T::value_type>(bytes));
    }
  } else if constexpr (requires { value.first; }) {
    return {take<std::string>(bytes), take<std::string>(bytes)};
  } else {
    std::apply([&]<typename... Field>(Field&... field) { ((field = take<Field>(bytes)), ...); }, fields(value));
  }
  return value;
}

template <size_t kIndex = 0>
Message take_alternative(size_t index, std::string_view bytes) {
  if constexpr (kIndex < std::variant_size_v<Message>) {
    if (index == kIndex) return take<std::variant_alternative_t<kIndex, Message>>(bytes);
    return take_alternative<kIndex + 1>(index, bytes);
  } else {
    refuse();
  }
}

}  // namespace

std::string encode(Message message) {
  std::string body;
  put(body, static_cast<uint8_t>(message.index()));
  std::visit([&](auto& content) { put(body, content); }, message);
  std::string bytes(kMarker);
  put(bytes, body);
  return bytes;
}

std::optional<Message> decode_next(std::string_view& bytes) {
  const size_t start = bytes.find(kMarker);
  if (start == std::string_view::npos || bytes.size() < start + kMarker.size() + sizeof(uint64_t)) return std::nullopt;
  std::string_view rest = bytes.substr(start + kMarker.size());
  const auto size = take<uint64_t>(rest);
  if (rest.size() < size) return std::nullopt;
  bytes = rest.substr(size);
  std::string_view body = rest.substr(0, size);
  const auto index = take<uint8_t>(body);
  return take_alternative(index, body);
}

}  // namespace convoy
