#include <algorithm>

#include "media/image/codecs.hpp"

namespace opgraft::image {

std::uint32_t orientation_in(Bytes exif) {
  constexpr std::uint32_t orientation_tag = 0x112;
  constexpr std::size_t entry_bytes = 12;
  const bool big_endian = !exif.empty() && exif[0] == 'M';
  const auto number = [&](std::size_t at, std::size_t bytes) {
    std::uint32_t value = 0;
    if (at + bytes > exif.size()) return value;
    for (std::size_t i = 0; i < bytes; ++i) value = (value << 8U) | exif[at + (big_endian ? i : bytes - 1 - i)];
    return value;
  };
  if (number(2, 2) != 42) return 0;
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0, entries = number(directory, 2); i < entries; ++i) {
    const std::size_t entry = directory + 2 + (i * entry_bytes);
    if (number(entry, 2) == orientation_tag) return number(entry + 8, 2);
  }
  return 0;
}

Image upright(Image image, Bytes exif) { return upright(std::move(image), orientation_in(exif)); }

Image upright(Image image, std::uint32_t code) {
  if (code < 2 || code > 8) return image;
  const bool transpose = code >= 5;
  const bool from_right = code == 2 || code == 3 || code == 7 || code == 8;
  const bool from_bottom = code == 3 || code == 4 || code == 6 || code == 7;

  Image result = transpose ? Image(image.height(), image.width()) : Image(image.width(), image.height());
  for (int y = 0; y < result.height(); ++y) {
    for (int x = 0; x < result.width(); ++x) {
      const int column = transpose ? y : x;
      const int row = transpose ? x : y;
      std::copy_n(image.at(from_right ? image.width() - 1 - column : column,  //
                           from_bottom ? image.height() - 1 - row : row),
                  3, result.at(x, y));
    }
  }
  return result;
}

}  // namespace opgraft::image
