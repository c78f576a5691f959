#include <png.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstring>
#include <memory>
#include <new>
#include <optional>

#include "base/fail.hpp"
#include "media/image/alpha.hpp"
#include "media/image/codecs.hpp"
#include "media/image/depth.hpp"

namespace opgraft::image {
namespace {

class Reader {
 public:
  explicit Reader(Bytes file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    png_set_read_fn(png_, this, on_read);
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  /// The full scale of colours and of alpha, in samples of 16 bits.
  struct Scales {
    unsigned white = 0xffff;
    unsigned opaque = 0xffff;
  };

  void read_header() {
    if (info_ == nullptr) throw std::bad_alloc();
    guard([&] {
      // Compressed text and colour profiles are not needed, and could unpack to far more than the picture.
      constexpr std::string_view skipped("iCCP\0iTXt\0tEXt\0zTXt\0", 20);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, reinterpret_cast<png_const_bytep>(skipped.data()), 4);
      png_read_info(png_, info_);
    });
  }

  int width() const { return static_cast<int>(png_get_image_width(png_, info_)); }
  int height() const { return static_cast<int>(png_get_image_height(png_, info_)); }

  bool may_leave_bits_unused() const { return png_get_bit_depth(png_, info_) == 16 && significant_bits() != 16; }

  /// The standard has samples of fewer bits stretched to 16, but cameras' programs leave them in the low bits.
  Scales measure_scales() {
    const std::optional<int> bits = significant_bits();
    DepthDoubt doubt;
    unsigned colours = 0;
    unsigned alphas = 0;
    for_each_pixel([&](int, int, const Rgba& pixel) {
      for (int i = 0; i < 3; ++i) doubt.add(pixel[i]);
      colours |= pixel[0] | pixel[1] | pixel[2];
      alphas |= pixel[3];
    });
    if (!bits) doubt.refuse_if_doubtful();
    const unsigned largest = (1U << bits.value_or(16)) - 1;
    const auto full_scale = [&](unsigned used) { return used <= largest ? largest : 0xffffU; };
    return {full_scale(colours), full_scale(alphas)};
  }

  Image read(Image image, Scales scales) {
    const bool transparent =
        (png_get_color_type(png_, info_) & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    if (!transparent && scales.white == Scales().white) {
      read_plainly(image);
    } else {
      const auto to_byte = [](unsigned value, unsigned full) { return ((value * 255) + (full / 2)) / full; };
      for_each_pixel([&](int x, int y, const Rgba& pixel) {
        const unsigned alpha = to_byte(pixel[3], scales.opaque);
        for (int i = 0; i < 3; ++i) image.at(x, y)[i] = on_white(to_byte(pixel[i], scales.white), alpha);
      });
    }
    png_bytep exif = nullptr;
    png_uint_32 exif_bytes = 0;
    png_get_eXIf_1(png_, info_, &exif_bytes, &exif);
    return upright(std::move(image), Bytes(exif, exif_bytes));
  }

 private:
  using Rgba = std::array<std::uint16_t, 4>;

  /// What sBIT says of the colours.
  std::optional<int> significant_bits() const {
    png_color_8p bits = nullptr;
    if (png_get_sBIT(png_, info_, &bits) == 0) return std::nullopt;
    const bool coloured = (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) != 0;
    return std::clamp<int>(coloured ? std::max({bits->red, bits->green, bits->blue}) : bits->gray, 1, 16);
  }

  void read_plainly(Image& image) {
    guard([&] {
      png_set_expand(png_);
      png_set_scale_16(png_);
      png_set_gray_to_rgb(png_);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < image.height(); ++y) png_read_row(png_, image.at(0, y), nullptr);
      }
      png_read_end(png_, info_);
    });
  }

  /// Visits each pixel once, with 16 bits a sample, and holds one row.
  template <class Visit>
  void for_each_pixel(const Visit& visit) {
    std::vector<Rgba> row(width());
    guard([&] {
      png_set_expand_16(png_);
      png_set_gray_to_rgb(png_);
      png_set_add_alpha(png_, 0xffff, PNG_FILLER_AFTER);
      if (std::endian::native == std::endian::little) png_set_swap(png_);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (int pass = 0; pass < passes; ++pass) {
        const int first = passes == 1 ? 0 : PNG_PASS_START_COL(pass);
        const int step = passes == 1 ? 1 : PNG_PASS_COL_OFFSET(pass);
        for (int y = 0, rows = height(); y < rows; ++y) {
          png_read_row(png_, reinterpret_cast<png_bytep>(row.data()), nullptr);
          if (passes != 1 && PNG_ROW_IN_INTERLACE_PASS(y, pass) == 0) continue;
          for (int x = first; x < std::ssize(row); x += step) visit(x, y, row[x]);
        }
      }
      png_read_end(png_, info_);
    });
  }

  /// libpng reports errors by a long jump, so `calls` may create nothing that has a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) {
      if (truncated_) fail("truncated PNG: it ends before the picture does");
      fail("cannot decode the PNG: {}", message_.data());
    }
    calls();
  }

  static void on_error(png_structp png, png_const_charp text) {
    auto& message = static_cast<Reader*>(png_get_error_ptr(png))->message_;
    std::strncpy(message.data(), text, message.size() - 1);
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep to, std::size_t count) {
    Reader& reader = *static_cast<Reader*>(png_get_io_ptr(png));
    reader.truncated_ = count > reader.rest_.size();
    if (reader.truncated_) png_longjmp(png, 1);
    std::copy_n(reader.rest_.data(), count, to);
    reader.rest_ = reader.rest_.subspan(count);
  }

  Bytes rest_;
  bool truncated_ = false;
  std::array<char, 200> message_{};
  png_structp png_;
  png_infop info_;
};

}  // namespace

Image decode_png(Bytes file) {
  Reader reader(file);
  reader.read_header();
  Image image = start_picture(reader.width(), reader.height());
  if (!reader.may_leave_bits_unused()) return reader.read(std::move(image), {});
  Reader scout(file);
  scout.read_header();
  return reader.read(std::move(image), scout.measure_scales());
}

std::string encode_png(const Image& image, const std::string& comment) {
  std::string file;
  std::string key = "Comment";
  std::string text = comment;
  png_text entry{.compression = PNG_TEXT_COMPRESSION_NONE, .key = key.data(), .text = text.data()};
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const std::shared_ptr<void> release(nullptr, [&](void*) { png_destroy_write_struct(&png, &info); });
  if (info == nullptr) throw std::bad_alloc();
  if (setjmp(png_jmpbuf(png)) != 0) fail("cannot encode a PNG of {}x{} pixels", image.width(), image.height());
  const auto append = [](png_structp from, png_bytep bytes, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(from))->append(reinterpret_cast<const char*>(bytes), count);
  };
  png_set_write_fn(png, &file, append, [](png_structp) {});
  png_set_IHDR(png, info, image.width(), image.height(), 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (!comment.empty()) png_set_text(png, info, &entry, 1);
  png_write_info(png, info);
  for (int y = 0; y < image.height(); ++y) png_write_row(png, image.at(0, y));
  png_write_end(png, nullptr);
  return file;
}

}  // namespace opgraft::image
