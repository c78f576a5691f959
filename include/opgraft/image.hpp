// 8-bit images, and the files that hold them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace opgraft {

/// The bytes of one pixel, in memory order. Alpha is ignored.
enum class PixelFormat { rgb, bgr, rgba, bgra, gray };

/// One for each channel.
int bytes_per_pixel(PixelFormat format);

/// Pixels that someone else owns, such as a cv::Mat or a video decoder's frame.
struct ImageView {
  const std::uint8_t* pixels = nullptr;
  int width = 0;
  int height = 0;
  /// Bytes from one row to the next; 0 means that rows follow each other without a gap.
  std::size_t pitch = 0;
  PixelFormat format = PixelFormat::rgb;
  /// Whether `pixels` is a CUDA device pointer.
  bool on_gpu = false;
};

/// An RGB image that owns its pixels, row after row.
class Image {
 public:
  Image() = default;
  /// A black image.
  Image(int width, int height);
  /// A copy of pixels in host memory.
  explicit Image(const ImageView& view);

  int width() const { return width_; }
  int height() const { return height_; }
  std::span<std::uint8_t> pixels() { return pixels_; }
  std::span<const std::uint8_t> pixels() const { return pixels_; }
  /// The three bytes of one pixel.
  std::uint8_t* at(int x, int y) { return &pixels_[offset(x, y)]; }
  const std::uint8_t* at(int x, int y) const { return &pixels_[offset(x, y)]; }

  operator ImageView() const { return {.pixels = pixels_.data(), .width = width_, .height = height_}; }

 private:
  std::size_t offset(int x, int y) const { return ((static_cast<std::size_t>(y) * width_) + x) * 3; }

  int width_ = 0;
  int height_ = 0;
  std::vector<std::uint8_t> pixels_;
};

/// Decodes a JPEG, PNG, WebP, BMP or TIFF, told apart by content. It is turned upright as its EXIF data says, and shown
/// on white where it is transparent. A truncated or damaged file, or one above the pixel limit, is an Error.
Image decode_image(std::span<const std::byte> encoded);
/// Reads a file, and decodes it as decode_image() does.
Image load_image(const std::filesystem::path& path);

/// Writes a JPEG or PNG, as the extension says.
void save_image(const Image& image, const std::filesystem::path& path);

/// Replaces each folder with the image files in it and below it, sorted by path. Other paths are kept.
std::vector<std::filesystem::path> find_images(std::span<const std::filesystem::path> paths);

}  // namespace opgraft
