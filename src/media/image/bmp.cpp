// NOLINTBEGIN(bugprone-reserved-identifier): Wuffs names these.
#define WUFFS_IMPLEMENTATION
#define WUFFS_CONFIG__STATIC_FUNCTIONS
#define WUFFS_CONFIG__AVOID_CPU_ARCH
#define WUFFS_CONFIG__MODULES
#define WUFFS_CONFIG__MODULE__BASE__CORE
#define WUFFS_CONFIG__MODULE__BASE__INTERFACES
#define WUFFS_CONFIG__MODULE__BASE__PIXCONV
#define WUFFS_CONFIG__MODULE__BMP
#define WUFFS_CONFIG__DST_PIXEL_FORMAT__ENABLE_ALLOWLIST
#define WUFFS_CONFIG__DST_PIXEL_FORMAT__ALLOW_BGR
#define WUFFS_CONFIG__DST_PIXEL_FORMAT__ALLOW_BGRA_NONPREMUL
// NOLINTEND(bugprone-reserved-identifier)
#ifdef __clang__
// For a run below the last row, Wuffs clears no bytes at a null pointer.
#pragma clang attribute push(__attribute__((no_sanitize("nonnull-attribute"))), apply_to = function)
#endif
#include <wuffs.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include <new>

#include "base/fail.hpp"
#include "media/image/alpha.hpp"
#include "media/image/codecs.hpp"

namespace opgraft::image {
namespace {

[[noreturn]] void refuse_short_bmp() { fail("truncated BMP: it ends before the picture does"); }

void check_bmp(wuffs_base__status status) {
  if (status.is_ok()) return;
  if (status.repr == wuffs_bmp__error__truncated_input || status.is_suspension()) refuse_short_bmp();
  fail("cannot decode the BMP: {}", status.message());
}

}  // namespace

Image decode_bmp(Bytes file) {
  const auto decoder = wuffs_bmp__decoder::alloc();
  if (!decoder) throw std::bad_alloc();
  auto source = wuffs_base__ptr_u8__reader(const_cast<std::uint8_t*>(file.data()), file.size(), true);
  wuffs_base__image_config config{};
  check_bmp(decoder->decode_image_config(&config, &source));
  const std::uint32_t width = config.pixcfg.width();
  const std::uint32_t height = config.pixcfg.height();
  const bool opaque = config.first_frame_is_opaque();
  Image image = start_picture(width, height, opaque ? 0 : 4);

  // Pixels with alpha are never compressed, so a small file cannot need the large copy.
  if (!opaque && file.size() < std::size_t{2} * width * height) refuse_short_bmp();
  std::vector<std::uint8_t> bgra(opaque ? 0 : std::size_t{4} * width * height);
  const std::span<std::uint8_t> to = opaque ? image.pixels() : bgra;
  config.pixcfg.set(opaque ? WUFFS_BASE__PIXEL_FORMAT__BGR : WUFFS_BASE__PIXEL_FORMAT__BGRA_NONPREMUL,
                    WUFFS_BASE__PIXEL_SUBSAMPLING__NONE, width, height);
  wuffs_base__pixel_buffer pixels{};
  check_bmp(pixels.set_from_slice(&config.pixcfg, wuffs_base__make_slice_u8(to.data(), to.size())));
  check_bmp(decoder->decode_frame(&pixels, &source, WUFFS_BASE__PIXEL_BLEND__SRC, {}, nullptr));
  for (std::size_t at = 0; at < to.size(); at += opaque ? 3 : 4) std::swap(to[at], to[at + 2]);
  if (!opaque) flatten(bgra, image);
  return image;
}

}  // namespace opgraft::image
