#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "opgraft/image.hpp"

namespace opgraft::image {

using Bytes = std::span<const std::uint8_t>;

/// The picture that a decoder is to fill. It states what else it will hold, and frees that before calling upright().
Image start_picture(std::int64_t width, std::int64_t height, std::int64_t work_bytes_per_pixel = 0,
                    std::int64_t further_work_bytes = 0);

Image decode_jpeg(Bytes file);
Image decode_png(Bytes file);
Image decode_webp(Bytes file);
Image decode_bmp(Bytes file);
Image decode_tiff(Bytes file);

struct Extent {
  int width = 0;
  int height = 0;
};

/// The size of a JPEG that every decoder reads alike: upright, baseline, in one undamaged scan, and grey or YCbCr.
/// Nothing for any other file.
std::optional<Extent> plain_jpeg_size(Bytes file);

/// A `comment` goes near the start of the file.
std::string encode_jpeg(const Image& image, const std::string& comment = {});
std::string encode_png(const Image& image, const std::string& comment = {});

/// The value of the orientation tag in the first directory: 1 to 8 if it is sound.
std::uint32_t orientation_in(Bytes exif);
/// Turns and mirrors `image` as the orientation in `exif`, a TIFF structure, says. Damaged EXIF data says nothing.
Image upright(Image image, Bytes exif);
/// The same for the orientation's value.
Image upright(Image image, std::uint32_t code);

}  // namespace opgraft::image
