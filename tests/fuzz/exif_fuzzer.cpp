#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "media/image/codecs.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const opgraft::Image turned = opgraft::image::upright(opgraft::Image(3, 2), {data, size});
  if (turned.width() * turned.height() != 6) std::abort();
  return 0;
}
