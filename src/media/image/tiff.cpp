#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <new>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "media/image/alpha.hpp"
#include "media/image/codecs.hpp"
#include "media/image/depth.hpp"
#include "media/image/view.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::image {
namespace {

/// What the fourth byte of a pixel means once libtiff has made it RGBA.
enum class TiffAlpha { none, straight, multiplied };

/// The first picture of a TIFF in memory.
class TiffReader {
 public:
  explicit TiffReader(Bytes file) : file_(file) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), limits::image_work_bytes);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
    tiff_.reset(TIFFClientOpenExt(
        "TIFF", "r", this, on_read, on_read, on_seek, [](thandle_t) { return 0; },
        [](thandle_t reader) -> toff_t { return of(reader).file_.size(); }, on_map, [](thandle_t, void*, toff_t) {},
        options.get()));
    if (!tiff_) refuse();
  }
  TiffReader(const TiffReader&) = delete;
  TiffReader& operator=(const TiffReader&) = delete;
  ~TiffReader() { TIFFRGBAImageEnd(&rgba_); }

  /// The picture as it is stored, and its orientation.
  std::pair<Image, std::uint32_t> read() {
    const auto format = field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) {
      fail("the TIFF holds signed or floating-point samples, whose range is unknown: save it with 8 or 16 bits");
    }
    if (TIFFRGBAImageBegin(&rgba_, tiff_.get(), 1, message_.data()) == 0) refuse();
    check_size(rgba_.width, rgba_.height);
    // libtiff can mirror a picture but not turn it, so it is asked for neither.
    const std::uint32_t orientation = rgba_.orientation;
    rgba_.orientation = rgba_.req_orientation = ORIENTATION_TOPLEFT;
    const TiffAlpha alpha = kind_of_alpha();

    const std::uint32_t band = rows_per_block();
    // Codecs such as LERC, LZMA and WebP hold up to two more copies of a block.
    Image image =
        start_picture(rgba_.width, rgba_.height, 0, static_cast<std::int64_t>(band_bytes(band) + (2 * block_bytes())));
    message_ = {};
    if (rgba_.bitspersample == 16) examine_depth();
    std::vector<std::uint32_t> pixels;
    for (std::uint32_t row = 0; row < rgba_.height; row += band) {
      const std::uint32_t rows = std::min(band, rgba_.height - row);
      pixels.resize(std::size_t{rgba_.width} * rows);
      rgba_.row_offset = static_cast<int>(row);
      if (TIFFRGBAImageGet(&rgba_, pixels.data(), rgba_.width, rows) == 0 || message_[0] != 0) refuse();
      to_rgb(pixels, alpha, image.at(0, rgba_.row_offset));
    }
    return {std::move(image), orientation};
  }

 private:
  template <class T>
  T field(std::uint32_t tag) const {
    T value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  bool is_tiled() const { return TIFFIsTiled(tiff_.get()) != 0; }

  /// Of one strip or tile, unpacked.
  double block_bytes() const { return is_tiled() ? TIFFTileSize64(tiff_.get()) : TIFFStripSize64(tiff_.get()); }

  double band_bytes(std::uint32_t rows) const {
    return (4.0 * rgba_.width * rows) + (block_bytes() * (rgba_.isContig != 0 ? 1 : 4));
  }

  /// Whole strips or tiles are read, so that none is unpacked twice.
  std::uint32_t rows_per_block() const {
    const auto rows = field<std::uint32_t>(is_tiled() ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
    const std::uint32_t band = std::clamp(rows, 1U, rgba_.height);
    if (band_bytes(band) > limits::image_work_bytes) {
      fail("a strip or tile of the TIFF is above the limit of {} bytes: save it with smaller ones",
           limits::image_work_bytes);
    }
    return band;
  }

  /// Nearly every file shows in its first block that it uses all 16 bits.
  void examine_depth() {
    const std::size_t samples = std::max<std::size_t>(rgba_.samplesperpixel, 1);
    const std::size_t colours = rgba_.photometric == PHOTOMETRIC_RGB ? 3 : 1;
    const bool interleaved = rgba_.isContig != 0;
    std::size_t blocks = is_tiled() ? TIFFNumberOfTiles(tiff_.get()) : TIFFNumberOfStrips(tiff_.get());
    if (!interleaved) blocks = blocks / samples * colours;
    const auto unpack = is_tiled() ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    std::vector<std::uint16_t> block(static_cast<std::size_t>(block_bytes()) / 2);
    DepthDoubt doubt;
    for (std::uint32_t index = 0; index < blocks && !doubt.uses_high_bits(); ++index) {
      const tmsize_t bytes = unpack(tiff_.get(), index, block.data(), 2 * std::ssize(block));
      if (bytes < 0) refuse();
      for (std::size_t i = 0; std::cmp_less(2 * i, bytes); ++i) {
        if (!interleaved || i % samples < colours) doubt.add(block[i]);
      }
    }
    doubt.refuse_if_doubtful();
  }

  TiffAlpha kind_of_alpha() const {
    std::uint16_t count = 0;
    const std::uint16_t* extra = nullptr;
    TIFFGetFieldDefaulted(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &extra);
    // libtiff takes any fourth band for alpha, such as an aerial photo's infrared.
    if (count == 0 || extra[0] == EXTRASAMPLE_UNSPECIFIED) return TiffAlpha::none;
    if (extra[0] == EXTRASAMPLE_ASSOCALPHA || rgba_.photometric == PHOTOMETRIC_RGB) return TiffAlpha::multiplied;
    const bool grey = rgba_.photometric == PHOTOMETRIC_MINISBLACK || rgba_.photometric == PHOTOMETRIC_MINISWHITE;
    if (!grey || (rgba_.isContig != 0 && (rgba_.bitspersample != 8 || rgba_.samplesperpixel != 2))) {
      fail("the TIFF's transparency cannot be read with its kind of colour: save it as RGBA");
    }
    return rgba_.isContig != 0 ? TiffAlpha::straight : TiffAlpha::multiplied;
  }

  static void to_rgb(std::span<const std::uint32_t> pixels, TiffAlpha kind, std::uint8_t* to) {
    for (const std::uint32_t pixel : pixels) {
      const unsigned alpha = kind == TiffAlpha::none ? 255 : TIFFGetA(pixel);
      for (const unsigned colour : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}) {
        *to++ = kind == TiffAlpha::straight ? on_white(colour, alpha) : std::min(colour + 255 - alpha, 255U);
      }
    }
  }

  [[noreturn]] void refuse() const {
    fail("cannot decode the TIFF: {}", message_[0] != 0 ? printable(message_.data()) : "it is damaged");
  }

  static TiffReader& of(void* reader) { return *static_cast<TiffReader*>(reader); }

  static int on_error(TIFF* /*tiff*/, void* reader, const char* /*module*/, const char* format, va_list arguments) {
    auto& message = of(reader).message_;
    if (message[0] == 0) std::vsnprintf(message.data(), message.size(), format, arguments);
    return 1;
  }

  /// libjpeg only warns when pixels are missing.
  static int on_warning(TIFF* tiff, void* reader, const char* module, const char* format, va_list arguments) {
    const bool from_libjpeg = module != nullptr && std::string_view(module) == "JPEGLib";
    return from_libjpeg ? on_error(tiff, reader, module, format, arguments) : 1;
  }

  static tmsize_t on_read(thandle_t handle, void* to, tmsize_t wanted) {
    TiffReader& reader = of(handle);
    const Bytes rest = reader.file_.subspan(std::min<toff_t>(reader.position_, reader.file_.size()));
    const tmsize_t count = std::min<tmsize_t>(wanted, std::ssize(rest));
    std::copy_n(rest.data(), count, static_cast<std::uint8_t*>(to));
    reader.position_ += count;
    return count;
  }

  static toff_t on_seek(thandle_t handle, toff_t offset, int whence) {
    TiffReader& reader = of(handle);
    if (whence != SEEK_CUR) reader.position_ = whence == SEEK_END ? reader.file_.size() : 0;
    return reader.position_ += offset;
  }

  static int on_map(thandle_t reader, void** start, toff_t* size) {
    *start = const_cast<std::uint8_t*>(of(reader).file_.data());
    *size = of(reader).file_.size();
    return 1;
  }

  Bytes file_;
  toff_t position_ = 0;
  std::array<char, 1024> message_{};  ///< The size that TIFFRGBAImageBegin() expects.
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
  TIFFRGBAImage rgba_{};
};

}  // namespace

Image decode_tiff(Bytes file) {
  auto [image, orientation] = TiffReader(file).read();
  return upright(std::move(image), orientation);
}

}  // namespace opgraft::image
