#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "base/fail.hpp"
#include "media/image/alpha.hpp"
#include "media/image/codecs.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::image {
namespace {

[[noreturn]] void refuse_webp() { fail("cannot decode the WebP: it is damaged"); }

void decode_opaque_still(const WebPData& data, Image& image) {
  const std::span<std::uint8_t> rgb = image.pixels();
  if (WebPDecodeRGBInto(data.bytes, data.size, rgb.data(), rgb.size(), 3 * image.width()) == nullptr) refuse_webp();
}

void decode_first_frame(const WebPDemuxer& chunks, Image& image) {
  WebPIterator frame;
  if (WebPDemuxGetFrame(&chunks, 1, &frame) == 0) refuse_webp();
  const std::unique_ptr<WebPIterator, void (*)(WebPIterator*)> release(&frame, WebPDemuxReleaseIterator);
  const int pitch = 4 * image.width();
  std::vector<std::uint8_t> canvas(static_cast<std::size_t>(pitch) * image.height());
  const auto to = std::span(canvas).subspan((frame.y_offset * pitch) + (frame.x_offset * 4));
  if (WebPDecodeRGBAInto(frame.fragment.bytes, frame.fragment.size, to.data(), to.size(), pitch) == nullptr)
    refuse_webp();
  flatten(canvas, image);
}

Bytes exif_of(const WebPDemuxer& chunks) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(&chunks, "EXIF", 1, &found) == 0) return {};
  const Bytes exif(found.chunk.bytes, found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  // Some programs keep the "Exif\0\0" that precedes it in a JPEG.
  return exif.size() > 6 && exif[0] == 'E' ? exif.subspan(6) : exif;
}

}  // namespace

Image decode_webp(Bytes file) {
  const WebPData data{file.data(), file.size()};
  WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemuxPartial(&data, &state), WebPDemuxDelete);
  if (state == WEBP_DEMUX_PARSE_ERROR) refuse_webp();
  if (state != WEBP_DEMUX_DONE) fail("truncated WebP: it ends before the picture does");
  const auto width = static_cast<int>(WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_WIDTH));
  const auto height = static_cast<int>(WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_HEIGHT));
  constexpr std::int64_t most_pixels = limits::image_work_bytes / 8;  // The canvas, and libwebp's own copy.
  if (std::int64_t{width} * height > most_pixels) {
    fail("a WebP of {}x{} pixels is above the limit of {} pixels", width, height, most_pixels);
  }
  Image image = start_picture(width, height, 9);  // Those two, and a plane of alpha.

  WebPBitstreamFeatures features;
  if (WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK) refuse_webp();
  if (features.has_alpha == 0 && features.has_animation == 0) {
    decode_opaque_still(data, image);
  } else {
    decode_first_frame(*chunks, image);
  }
  return upright(std::move(image), exif_of(*chunks));
}

}  // namespace opgraft::image
