#include "media/image/view.hpp"
#include "opgraft/cuda.hpp"
#include "opgraft/frames.hpp"
#include "runtime/cuda/device_scope.hpp"

namespace opgraft {
namespace {

Image download(ImageView view) {
  const std::size_t row = image::row_bytes(view);
  std::vector<std::uint8_t> pixels(row * view.height);
  const cuda::DeviceScope scope(cuda::device_holding(view.pixels));
  cuda::copy_2d(pixels.data(), row, view.pixels, view.pitch, row, view.height, nullptr);
  cuda::synchronize(nullptr);
  return Image({.pixels = pixels.data(), .width = view.width, .height = view.height, .format = view.format});
}

}  // namespace

Image& Frame::to_host() {
  if (held) image = held->on_gpu ? download(image::checked(*held)) : Image(*held);
  held.reset();
  return image;
}

}  // namespace opgraft
