#include "record/event_file.h"

#include <bit>
#include <chrono>
#include <string_view>

#include "record/masked_crc.h"

namespace convoy::events {
namespace {

// Each is a field's number and wire type, from TensorFlow's event.proto and summary.proto.
constexpr char kWallTime = 1 << 3 | 1;
constexpr char kStep = 2 << 3;
constexpr char kFileVersion = 3 << 3 | 2;
constexpr char kSummary = 5 << 3 | 2;
constexpr char kValue = 1 << 3 | 2;
constexpr char kTag = 1 << 3 | 2;
constexpr char kSimpleValue = 2 << 3 | 5;

constexpr size_t kHeadBytes = sizeof(uint64_t) + sizeof(uint32_t);
constexpr size_t kStepOffset = 1 + sizeof(double) + 1;
constexpr uint64_t kMaxEventBytes = 1 << 24;

std::string little_endian(std::unsigned_integral auto number) {
  std::string bytes;
  for (size_t i = 0; i < sizeof(number); ++i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

std::string varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string field(char key, const std::string& bytes) { return key + varint(bytes.size()) + bytes; }

std::string with_checksum(const std::string& bytes) { return bytes + little_endian(masked_crc(bytes)); }

std::string frame(const std::string& event) {
  return with_checksum(little_endian(uint64_t{event.size()})) + with_checksum(event);
}

std::string event(int64_t step, const std::string& what) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return kWallTime + little_endian(std::bit_cast<uint64_t>(now.count())) + kStep + varint(step) + what;
}

int64_t step_of(std::string_view event) {
  uint64_t step = 0;
  for (size_t i = kStepOffset, shift = 0; i < event.size() && shift < 64; ++i, shift += 7) {
    step |= static_cast<uint64_t>(event[i] & 0x7f) << shift;
    if ((event[i] & 0x80) == 0) break;
  }
  return static_cast<int64_t>(step);
}

std::string read(std::istream& file, size_t count) {
  std::string bytes(count, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  bytes.resize(file.gcount());
  return bytes;
}

}  // namespace

std::string header() { return frame(event(0, field(kFileVersion, "brain.Event:2"))); }

std::string record(int64_t iteration, const Scores& scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
    summary += field(kValue, field(kTag, tag) + kSimpleValue + little_endian(bits));
  }
  return frame(event(iteration, field(kSummary, summary)));
}

uintmax_t bytes_before(std::istream& file, int64_t checkpoint) {
  uintmax_t kept = 0;
  for (std::string head; (head = read(file, kHeadBytes)).size() == kHeadBytes;) {
    uint64_t length = 0;
    for (size_t i = 0; i < sizeof(length); ++i) length |= uint64_t{static_cast<unsigned char>(head[i])} << (8 * i);
    if (length > kMaxEventBytes) break;
    const std::string content = read(file, length);
    const std::string whole = frame(content);
    if (whole != head + content + read(file, sizeof(uint32_t))) break;

    const bool is_test = kept > 0 && content.find(field(kTag, "loss")) == std::string::npos;
    if (step_of(content) > checkpoint || (step_of(content) == checkpoint && is_test)) break;
    kept += whole.size();
  }
  return kept;
}

}  // namespace convoy::events
