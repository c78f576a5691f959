#include <cstddef>
#include <cstdint>

#include "media/image/size_watch.hpp"
#include "opgraft/error.hpp"
#include "opgraft/image.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const opgraft::image::SizeWatch watch([](std::int64_t pixels) {
    if (pixels > 100'000) throw opgraft::Error("a larger picture only takes longer");
  });
  try {
    opgraft::decode_image(std::as_bytes(std::span(data, size)));
  } catch (const opgraft::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
