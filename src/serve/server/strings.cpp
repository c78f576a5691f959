#include "serve/server/strings.hpp"

#include <cstdint>
#include <cstring>

#include "base/fail.hpp"

namespace opgraft::serve {
namespace {

/// Negative for anything but a digit.
int base64_digit(char character) {
  if (character >= 'A' && character <= 'Z') return character - 'A';
  if (character >= 'a' && character <= 'z') return character - 'a' + 26;
  if (character >= '0' && character <= '9') return character - '0' + 52;
  if (character == '+' || character == '-') return 62;
  if (character == '/' || character == '_') return 63;
  return -1;
}

}  // namespace

std::vector<std::string_view> unpack_strings(std::string_view bytes) {
  std::vector<std::string_view> elements;
  while (!bytes.empty()) {
    std::uint32_t length = 0;
    if (bytes.size() < sizeof length) fail("a BYTES tensor ends inside an element's length");
    std::memcpy(&length, bytes.data(), sizeof length);
    bytes.remove_prefix(sizeof length);
    if (length > bytes.size())
      fail("an element of a BYTES tensor claims {} bytes, and {} remain", length, bytes.size());
    elements.push_back(bytes.substr(0, length));
    bytes.remove_prefix(length);
  }
  return elements;
}

void append_string(std::string& bytes, std::string_view element) {
  const auto length = static_cast<std::uint32_t>(element.size());
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(element);
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string decoded;
  std::uint32_t pending = 0;
  unsigned bits = 0;
  for (const char character : text.substr(0, text.find_last_not_of("=\r\n ") + 1)) {
    if (character == '\r' || character == '\n' || character == ' ') continue;
    const int digit = base64_digit(character);
    if (digit < 0) return std::nullopt;
    pending = (pending << 6U) | static_cast<std::uint32_t>(digit);
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      decoded += static_cast<char>(pending >> bits);
    }
  }
  return decoded;
}

}  // namespace opgraft::serve
