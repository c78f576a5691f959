#include "opgraft/image.hpp"

#include <cstring>

#include "base/fail.hpp"
#include "media/image/view.hpp"
#include "opgraft/limits.hpp"

namespace opgraft {

int bytes_per_pixel(PixelFormat format) {
  if (format == PixelFormat::gray) return 1;
  return format == PixelFormat::rgba || format == PixelFormat::bgra ? 4 : 3;
}

void image::check_size(std::int64_t width, std::int64_t height) {
  if (width <= 0 || height <= 0) fail("an image of {}x{} pixels is empty", width, height);
  if (width > limits::image_pixels / height) {
    fail("an image of {}x{} pixels is above the limit of {} pixels", width, height, limits::image_pixels);
  }
}

ImageView image::checked(ImageView view) {
  check_size(view.width, view.height);
  if (view.pixels == nullptr) fail("the image's pixels are a null pointer");
  if (view.pitch == 0) view.pitch = row_bytes(view);
  if (view.pitch < row_bytes(view)) {
    fail("a pitch of {} bytes is less than a row of the image, which has {}", view.pitch, row_bytes(view));
  }
  return view;
}

void image::pack_rows(const ImageView& view, std::byte* to) {
  const std::size_t length = row_bytes(view);
  for (int row = 0; row < view.height; ++row) {
    std::memcpy(to + (row * length), view.pixels + (row * view.pitch), length);
  }
}

Image::Image(int width, int height) : width_(width), height_(height) {
  image::check_size(width, height);
  pixels_.resize(offset(0, height));
}

Image::Image(const ImageView& view) : Image(view.width, view.height) {
  if (view.on_gpu) fail("an Image is made from pixels in host memory, and these are on the GPU");
  const ImageView source = image::checked(view);
  const int step = bytes_per_pixel(source.format);
  const int green = step == 1 ? 0 : 1;
  const int red = source.format == PixelFormat::bgr || source.format == PixelFormat::bgra ? 2 : 0;
  const int blue = (2 * green) - red;
  std::uint8_t* to = pixels_.data();
  for (int y = 0; y < height_; ++y) {
    const std::uint8_t* from = source.pixels + (y * source.pitch);
    for (int x = 0; x < width_; ++x, from += step, to += 3) {
      to[0] = from[red];
      to[1] = from[green];
      to[2] = from[blue];
    }
  }
}

}  // namespace opgraft
