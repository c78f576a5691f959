#include "media/video/colours.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "media/image/codecs.hpp"
#include "media/image/view.hpp"

namespace opgraft::video {
namespace {

constexpr int unchanged_gain = 1 << 16;
// Vector code works on whole blocks of pixels, and leaves out a row's last if that has no room.
constexpr int spare_columns = 64;

std::uint8_t* row_of(av::RawPicture* picture, int y) {
  return at(picture, av::picture_data)[0] + (static_cast<std::ptrdiff_t>(y) * at(picture, av::picture_linesize)[0]);
}

void scale(av::Scaler* scaler, av::RawPicture* from, av::RawPicture* to) {
  const int status = av::ffmpeg().sws_scale(scaler, at(from, av::picture_data).data(),
                                            at(from, av::picture_linesize).data(), 0, at(from, av::picture_height),
                                            at(to, av::picture_data).data(), at(to, av::picture_linesize).data());
  if (status < 0) fail("cannot convert a frame's colours: {}", av::describe(status));
}

av::Owned<av::Scaler> make_scaler(int width, int height, int format, int to_width, int to_height, const char* to_format,
                                  int flags) {
  const av::Functions& api = av::ffmpeg();
  av::Owned<av::Scaler> scaler(api.sws_getContext(width, height, format, to_width, to_height,
                                                  api.av_get_pix_fmt(to_format), flags, nullptr, nullptr, nullptr));
  if (!scaler) fail("the installed FFmpeg cannot convert the colours of a {}x{} frame of this kind", width, height);
  return scaler;
}

/// The JPEG formats and grey imply it.
bool expects_full_range(av::Scaler* scaler) {
  int* table = nullptr;
  int full = 0;
  int other = 0;
  av::ffmpeg().sws_getColorspaceDetails(scaler, &table, &full, &table, &other, &other, &other, &other);
  return full != 0;
}

}  // namespace

void ToRgb::fill(Frame& frame, av::RawPicture* picture, std::uint32_t orientation) {
  // FFmpeg's scaler would take these for BT.601.
  if (const int matrix = at(picture, av::picture_colorspace); matrix == av::ycgco || matrix >= av::smpte2085)
    fail("its colour matrix, number {} of H.273, is not supported: encode the video with BT.709", matrix);
  if (gpu_ != nullptr) frame.held = gpu_->to_rgb(picture, orientation);
  if (frame.held) return;
  const av::Picture fetched = gpu_ != nullptr ? gpu_->download(picture) : nullptr;
  frame.image = on_cpu(fetched ? fetched.get() : picture, orientation);
}

Image ToRgb::on_cpu(av::RawPicture* picture, std::uint32_t orientation) {
  const av::Functions& api = av::ffmpeg();
  const av::Quiet quiet;
  const std::array kind{at(picture, av::picture_width), at(picture, av::picture_height),
                        at(picture, av::picture_format), at(picture, av::picture_colorspace),
                        at(picture, av::picture_color_range)};
  const auto [width, height, format, matrix, range] = kind;
  Image image(width, height);
  if (kind != prepared_for_) {
    prepared_for_ = {};
    // Without full chroma, video of 10 bits comes out over a level too dark.
    scaler_ = make_scaler(width, height, format, width, height, "rgb24", av::bicubic | av::full_chroma);
    const bool full = range == av::full_range || expects_full_range(scaler_.get());
    const int* coefficients = api.sws_getCoefficients(matrix);
    api.sws_setColorspaceDetails(scaler_.get(), coefficients, full ? 1 : 0, coefficients, 1, 0, unchanged_gain,
                                 unchanged_gain);
    rgb_ = av::make_picture(width + spare_columns, height, "rgb24");
    prepared_for_ = kind;
  }
  scale(scaler_.get(), picture, rgb_.get());
  for (int y = 0; y < height; ++y) std::copy_n(row_of(rgb_.get(), y), 3 * width, image.at(0, y));
  return image::upright(std::move(image), orientation);
}

av::Picture FromRgb::operator()(const Image& image) {
  const av::Functions& api = av::ffmpeg();
  const av::Quiet quiet;
  if (const std::array size{image.width(), image.height()}; size != prepared_for_) {
    prepared_for_ = {};
    scaler_ = make_scaler(image.width(), image.height(), api.av_get_pix_fmt("rgb24"), width_, height_, "yuv420p",
                          av::bicubic | av::accurate_rounding);
    const int* coefficients = api.sws_getCoefficients(av::bt709);
    api.sws_setColorspaceDetails(scaler_.get(), coefficients, 1, coefficients, 0, 0, unchanged_gain, unchanged_gain);
    rgb_ = av::make_picture(image.width() + spare_columns, image.height(), "rgb24");
    prepared_for_ = size;
  }
  for (int y = 0; y < image.height(); ++y) std::copy_n(image.at(0, y), 3 * image.width(), row_of(rgb_.get(), y));
  av::Picture picture = av::make_picture(width_, height_, "yuv420p");
  scale(scaler_.get(), rgb_.get(), picture.get());
  return picture;
}

}  // namespace opgraft::video
