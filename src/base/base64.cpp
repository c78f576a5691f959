#include "base/base64.hpp"

#include <cstdint>

namespace opgraft {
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

std::string encode_base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  std::uint32_t pending = 0;
  unsigned bits = 0;
  for (const char byte : bytes) {
    pending = (pending << 8U) | static_cast<unsigned char>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text += digits[(pending >> (bits - 6)) & 63U];
  }
  if (bits > 0) text += digits[(pending << (6 - bits)) & 63U];
  return text;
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

}  // namespace opgraft
