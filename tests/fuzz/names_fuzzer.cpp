// The text that a detector carries: class names and opgraft's own metadata.
#include <cstddef>
#include <cstdint>

#include "base/text.hpp"
#include "opgraft/detector_info.hpp"
#include "opgraft/error.hpp"
#include "vision/convert/names.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opgraft;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  conversion::parse_names_literal(text);
  try {
    conversion::parse_names(decode_text(text));
    static_cast<void>(DetectorInfo::from_json(text).to_json());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
