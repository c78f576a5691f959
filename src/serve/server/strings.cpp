#include "serve/server/strings.hpp"

#include <cstdint>
#include <cstring>

#include "base/fail.hpp"

namespace opgraft::serve {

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

}  // namespace opgraft::serve
