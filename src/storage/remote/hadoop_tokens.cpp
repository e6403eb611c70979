#include "storage/remote/hadoop_tokens.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>

#include "core/error.h"
#include "storage/wire_reader.h"

namespace convoy::remote {
namespace {

constexpr std::string_view kComplaint = "it is cut short or damaged";

/// Hadoop's: a byte below 128 is the number, and 0x90 − n says that n big-endian bytes follow.
uint64_t take_vint(WireReader& reader) {
  const uint8_t first = reader.take_byte();
  if (first < 0x80) return first;
  if (first < 0x88 || first > 0x8f) reader.refuse();
  uint64_t number = 0;
  for (int i = first; i < 0x90; ++i) number = number << 8 | reader.take_byte();
  return number;
}

/// Of a protobuf message whose fields are all strings or messages: those with this number.
std::vector<std::string_view> fields(std::string_view message, uint64_t number) {
  std::vector<std::string_view> found;
  for (WireReader reader(message, kComplaint); !reader.at_end();) {
    const WireReader::Field next = reader.take_field();
    if (next.type != WireReader::Type::delimited) reader.refuse();
    if (next.number == number) found.push_back(next.payload);
  }
  return found;
}

std::string field(std::string_view message, uint64_t number) {
  const std::vector<std::string_view> found = fields(message, number);
  return found.empty() ? "" : std::string(found.back());
}

/// A count, then for each token its alias and its four parts.
std::vector<Token> parse_writable(WireReader reader) {
  std::vector<Token> tokens;
  const auto text = [&] { return std::string(reader.take(take_vint(reader))); };
  for (uint64_t count = take_vint(reader); count > 0; --count) {
    text();
    tokens.push_back({text(), text(), text(), text()});
  }
  return tokens;
}

/// CredentialsProto{1: CredentialsKVProto{2: TokenProto}}, after its length.
std::vector<Token> parse_protobuf(WireReader reader) {
  std::vector<Token> tokens;
  for (const std::string_view entry : fields(reader.take(reader.take_varint()), 1)) {
    const std::string token = field(entry, 2);
    tokens.push_back({field(token, 1), field(token, 2), field(token, 3), field(token, 4)});
  }
  return tokens;
}

void append_writable(std::string& bytes, std::string_view text) {
  const int size_bytes = text.size() < 0x80 ? 1 : (static_cast<int>(std::bit_width(text.size())) + 7) / 8;
  if (text.size() >= 0x80) bytes += static_cast<char>(0x90 - size_bytes);
  for (int i = size_bytes - 1; i >= 0; --i) bytes += static_cast<char>(text.size() >> (8 * i));
  bytes += text;
}

std::string base64_for_url(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string text;
  uint32_t bits = 0;
  int count = 0;
  for (const char c : bytes) {
    bits = bits << 8 | static_cast<uint8_t>(c);
    for (count += 8; count >= 6; count -= 6) text += kDigits[bits >> (count - 6) & 63];
  }
  if (count > 0) text += kDigits[bits << (6 - count) & 63];
  return text;
}

/// Whether `label` is ADDRESS:PORT, with an address of the service's host.
bool is_address_of(const std::string& label, const std::string& service) {
  const size_t colon = service.rfind(':');
  if (service.starts_with("ha-") || !label.ends_with(service.substr(colon))) return false;
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (::getaddrinfo(service.substr(0, colon).c_str(), nullptr, &hints, &first) != 0) return false;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> release(first, freeaddrinfo);
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    std::array<char, NI_MAXHOST> address{};
    ::getnameinfo(one->ai_addr, one->ai_addrlen, address.data(), address.size(), nullptr, 0, NI_NUMERICHOST);
    if (label == address.data() + service.substr(colon)) return true;
  }
  return false;
}

}  // namespace

std::string Token::for_url() const {
  std::string bytes;
  for (const std::string* part : {&identifier, &password, &kind, &service}) append_writable(bytes, *part);
  return base64_for_url(bytes);
}

std::vector<Token> parse_tokens(std::string_view file) {
  if (!file.starts_with("HDTS")) throw InputError("it is not a file of Hadoop's tokens");
  WireReader reader(file.substr(4), kComplaint);
  const int format = reader.take_byte();
  if (format > 1) throw InputError("it has format {}, and only 0 and 1 are known", format);
  return format == 0 ? parse_writable(reader) : parse_protobuf(reader);
}

std::optional<Token> choose_token(std::span<const Token> tokens, std::span<const std::string> services) {
  for (const Token& token : tokens) {
    if (token.kind != "HDFS_DELEGATION_TOKEN" && !token.kind.ends_with("WEBHDFS delegation")) continue;
    for (const std::string& service : services) {
      if (token.service == service || is_address_of(token.service, service)) return token;
    }
  }
  return std::nullopt;
}

}  // namespace convoy::remote
