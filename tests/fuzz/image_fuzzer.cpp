#include <cstddef>
#include <cstdint>

#include "opgraft/error.hpp"
#include "opgraft/image.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    opgraft::decode_image(std::as_bytes(std::span(data, size)));
  } catch (const opgraft::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
