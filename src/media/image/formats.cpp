#include "media/image/formats.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "media/image/codecs.hpp"

namespace opgraft {
namespace {

struct PictureFormat {
  std::string_view name;
  std::string_view extensions;
  /// Each is how a file may start, with '?' for any byte.
  std::string_view signatures;
  Image (*decode)(image::Bytes) = nullptr;
};

constexpr std::array<PictureFormat, 10> picture_formats{{
    {"JPEG", ".jpg|.jpeg|.jpe|.jfif|.jif|.pjpeg|.pjp|.mpo", "\xff\xd8", image::decode_jpeg},
    {"PNG", ".png", "\x89PNG", image::decode_png},
    {"WebP", ".webp", "RIFF????WEBP", image::decode_webp},
    {"BMP", ".bmp|.dib", "BM", image::decode_bmp},
    {"TIFF", ".tif|.tiff", "II*|II+|MM?*|MM?+", image::decode_tiff},
    {"AVIF", ".avif", "????ftypavi"},
    {"HEIF", ".heic|.heif", "????ftyphei|????ftypmif1"},
    {"GIF", ".gif", "GIF8"},
    {"JPEG XL", ".jxl", "\xff\x0a|????JXL "},
    {"JPEG 2000", ".jp2", "????jP  "},
}};

bool has_signature(image::Bytes file, const PictureFormat& format) {
  const auto fits = [](char wanted, std::uint8_t byte) { return wanted == '?' || wanted == static_cast<char>(byte); };
  return std::ranges::any_of(split(format.signatures, '|'), [&](std::string_view signature) {
    return std::ranges::mismatch(signature, file, fits).in1 == signature.end();
  });
}

}  // namespace

bool image::is_named_like_a_picture(const std::filesystem::path& path) {
  return std::ranges::any_of(picture_formats, [extension = extension_of(path)](const PictureFormat& format) {
    return std::ranges::count(split(format.extensions, '|'), extension) != 0;
  });
}

bool image::starts_like_a_picture(std::string_view start) {
  const Bytes file(reinterpret_cast<const std::uint8_t*>(start.data()), start.size());
  return std::ranges::any_of(picture_formats, [&](const PictureFormat& format) { return has_signature(file, format); });
}

Image decode_image(std::span<const std::byte> encoded) {
  const image::Bytes file(reinterpret_cast<const std::uint8_t*>(encoded.data()), encoded.size());
  if (file.empty()) fail("expected an image, but it is empty");
  for (const PictureFormat& format : picture_formats) {
    if (!has_signature(file, format)) continue;
    if (format.decode == nullptr) fail("{} images are not read: save it as {}", format.name, image::format_names);
    return format.decode(file);
  }
  fail("not a {} image", image::format_names);
}

}  // namespace opgraft
