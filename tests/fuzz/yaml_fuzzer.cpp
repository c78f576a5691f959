#include <cstddef>
#include <cstdint>

#include "base/text.hpp"
#include "opgraft/error.hpp"
#include "vision/convert/yaml_names.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  try {
    opgraft::require_utf8(text);
    opgraft::conversion::parse_yaml_names(text);
  } catch (const opgraft::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
