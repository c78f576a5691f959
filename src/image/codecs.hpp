#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "opgraft/image.hpp"

namespace opgraft::image {

using Bytes = std::span<const std::uint8_t>;

Image decode_jpeg(Bytes file);
Image decode_png(Bytes file);

/// A `comment` goes near the start of the file.
std::string encode_jpeg(const Image& image, const std::string& comment = {});
std::string encode_png(const Image& image, const std::string& comment = {});

/// Turns and mirrors `image` as the orientation in `exif`, a TIFF structure, says. Damaged EXIF data says nothing.
Image upright(Image image, Bytes exif);

}  // namespace opgraft::image
