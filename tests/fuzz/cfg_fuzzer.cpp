#include <cstddef>
#include <cstdint>

#include "base/text.hpp"
#include "opgraft/error.hpp"
#include "vision/convert/darknet/darknet.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opgraft;
  set_warning_handler([](std::string_view) {});
  try {
    darknet::translate(darknet::parse_cfg(decode_text({reinterpret_cast<const char*>(data), size}), "fuzz.cfg"), {});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
