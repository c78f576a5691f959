#include <cstddef>
#include <cstdint>

#include "media/image/codecs.hpp"
#include "media/image/memory_watch.hpp"
#include "opgraft/error.hpp"
#include "opgraft/image.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const opgraft::image::MemoryWatch watch([](std::int64_t bytes) {
    if (bytes > 600'000) throw opgraft::Error("a larger picture only takes longer");
  });
  opgraft::image::plain_jpeg_size({data, size});
  try {
    opgraft::decode_image(std::as_bytes(std::span(data, size)));
  } catch (const opgraft::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
