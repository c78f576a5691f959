#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <vector>

// libjpeg's headers need <cstdio>, and come in this order.
#include <jpeglib.h>

#include <jerror.h>

#include "base/fail.hpp"
#include "media/image/codecs.hpp"
#include "media/image/jpeg_scan.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::image {
namespace {

// Encoders write about ten scans. Each costs a pass over the image, so a small file with thousands would take minutes.
constexpr int max_scans = 200;
constexpr int quality = 92;

/// libjpeg's state for one direction. It reports errors by a long jump, which `guard` turns into an Error.
template <class State>
class Codec : jpeg_error_mgr {
 public:
  Codec() {
    state.err = jpeg_std_error(this);
    error_exit = [](j_common_ptr common) { std::longjmp(static_cast<Codec*>(common->err)->return_point_, 1); };
    // libjpeg only warns when pixels are missing, and fills them with grey. Cameras do cause the other warnings.
    emit_message = [](j_common_ptr common, int level) {
      const int code = common->err->msg_code;
      const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                            code == JWRN_NOT_SEQUENTIAL;
      if (level < 0 && !harmless) common->err->error_exit(common);
    };
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(common()); }

  /// `calls` may create nothing that has a destructor, since the jump would skip it.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(return_point_) != 0) report();
    calls();
  }

  State state{};

 private:
  j_common_ptr common() { return reinterpret_cast<j_common_ptr>(&state); }

  [[noreturn]] void report() {
    if (msg_code == JWRN_JPEG_EOF) fail("truncated JPEG: it ends before the picture does");
    if (msg_code == JERR_BAD_SCAN_SCRIPT) fail("the JPEG has more than the limit of {} scans", max_scans);
    std::array<char, JMSG_LENGTH_MAX> message{};
    format_message(common(), message.data());
    fail("cannot {} the JPEG: {}", state.is_decompressor ? "decode" : "encode", message.data());
  }

  std::jmp_buf return_point_{};
};

void limit_scans(j_common_ptr common) {
  if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number <= max_scans) return;
  common->err->msg_code = JERR_BAD_SCAN_SCRIPT;  // Only the encoder uses this code otherwise.
  common->err->error_exit(common);
}

Bytes find_exif(const jpeg_decompress_struct& state) {
  constexpr std::array<std::uint8_t, 6> signature{'E', 'x', 'i', 'f', 0, 0};
  for (const auto* marker = state.marker_list; marker != nullptr; marker = marker->next) {
    const Bytes data(marker->data, marker->data_length);
    if (data.size() > signature.size() && std::ranges::equal(data.first(signature.size()), signature)) {
      return data.subspan(signature.size());
    }
  }
  return {};
}

/// A file of several scans, such as a progressive one, is held whole before the first pixel comes out.
std::int64_t coefficient_bytes(jpeg_decompress_struct& state) {
  if (jpeg_has_multiple_scans(&state) == FALSE) return 0;
  std::int64_t blocks = 0;
  for (const jpeg_component_info& component : std::span(state.comp_info, state.num_components)) {
    blocks += std::int64_t{component.width_in_blocks} * component.height_in_blocks;
  }
  return blocks * std::int64_t{sizeof(JBLOCK)};
}

/// Empty if the file lacks it, as the frames of Motion JPEG do.
HuffmanTable huffman_table(std::span<JHUFF_TBL* const> tables, int number) {
  if (number >= std::ssize(tables) || tables[number] == nullptr) return {};
  return {Bytes(tables[number]->bits).subspan(1), tables[number]->huffval};
}

/// The first, once the header is read.
JpegScan scan_of(const jpeg_decompress_struct& state) {
  const bool is_interleaved = state.comps_in_scan > 1;
  const auto units = [&](std::int64_t pixels, int blocks) {
    const int unit = DCTSIZE * (is_interleaved ? blocks : 1);
    return (pixels + unit - 1) / unit;
  };
  JpegScan scan{
      .units = units(state.image_width, state.max_h_samp_factor) * units(state.image_height, state.max_v_samp_factor),
      .restart_interval = state.restart_interval,
      .data = {state.src->next_input_byte, state.src->bytes_in_buffer}};
  for (const jpeg_component_info* component : std::span(state.cur_comp_info).first(state.comps_in_scan)) {
    scan.components.push_back({huffman_table(state.dc_huff_tbl_ptrs, component->dc_tbl_no),
                               huffman_table(state.ac_huff_tbl_ptrs, component->ac_tbl_no),
                               is_interleaved ? component->h_samp_factor * component->v_samp_factor : 1});
  }
  return scan;
}

/// Adobe's programs, which write nearly every CMYK file, store the inks inverted.
void cmyk_to_rgb(Bytes inks, bool inverted, std::uint8_t* rgb) {
  const auto light = [&](std::size_t at) { return inverted ? inks[at] : 255 - inks[at]; };
  for (std::size_t at = 0; at < inks.size(); at += 4) {
    for (std::size_t ink = 0; ink < 3; ++ink) *rgb++ = ((light(at + ink) * light(at + 3)) + 127) / 255;
  }
}

/// Where the encoder writes: a block that is moved to a string whenever it fills.
struct Destination : jpeg_destination_mgr {
  Destination() : jpeg_destination_mgr() {
    init_destination = [](j_compress_ptr state) { of(state).flush(0); };
    empty_output_buffer = [](j_compress_ptr state) -> boolean {
      of(state).flush(block_bytes);
      return TRUE;
    };
    term_destination = [](j_compress_ptr state) { of(state).flush(block_bytes - state->dest->free_in_buffer); };
  }

  static Destination& of(j_compress_ptr state) { return *static_cast<Destination*>(state->dest); }

  void flush(std::size_t count) {
    file.append(reinterpret_cast<const char*>(block.data()), count);
    next_output_byte = block.data();
    free_in_buffer = block_bytes;
  }

  static constexpr std::size_t block_bytes = 16384;
  std::array<std::uint8_t, block_bytes> block{};
  std::string file;
};

}  // namespace

Image decode_jpeg(Bytes file) {
  Codec<jpeg_decompress_struct> codec;
  jpeg_decompress_struct& state = codec.state;
  jpeg_progress_mgr progress{};
  progress.progress_monitor = limit_scans;
  codec.guard([&] {
    jpeg_create_decompress(&state);
    state.progress = &progress;
    jpeg_mem_src(&state, file.data(), file.size());
    jpeg_save_markers(&state, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&state, TRUE);
  });

  Image image = start_picture(state.image_width, state.image_height, 0, coefficient_bytes(state));
  const Bytes found = find_exif(state);
  const std::vector<std::uint8_t> exif(found.begin(), found.end());  // Finishing frees the markers.
  const bool cmyk = state.jpeg_color_space == JCS_CMYK || state.jpeg_color_space == JCS_YCCK;
  std::vector<std::uint8_t> inks(cmyk ? std::size_t{4} * image.width() : 0);
  state.out_color_space = cmyk ? JCS_CMYK : JCS_RGB;
  codec.guard([&] {
    jpeg_start_decompress(&state);
    for (int y = 0; y < image.height(); ++y) {
      std::uint8_t* row = cmyk ? inks.data() : image.at(0, y);
      jpeg_read_scanlines(&state, &row, 1);
      if (cmyk) cmyk_to_rgb(inks, state.saw_Adobe_marker != FALSE, image.at(0, y));
    }
    jpeg_finish_decompress(&state);
  });
  return upright(std::move(image), exif);
}

std::optional<Extent> plain_jpeg_size(Bytes file) try {
  if (file.size() < 2 || file[0] != 0xff || file[1] != 0xd8) return std::nullopt;
  Codec<jpeg_decompress_struct> codec;
  jpeg_decompress_struct& state = codec.state;
  codec.guard([&] {
    jpeg_create_decompress(&state);
    jpeg_mem_src(&state, file.data(), file.size());
    jpeg_save_markers(&state, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&state, TRUE);
  });
  const std::uint32_t orientation = orientation_in(find_exif(state));
  const bool plain = (orientation < 2 || orientation > 8) && state.data_precision == 8 && state.arith_code == FALSE &&
                     jpeg_has_multiple_scans(&state) == FALSE &&
                     (state.jpeg_color_space == JCS_YCbCr || state.jpeg_color_space == JCS_GRAYSCALE) &&
                     std::int64_t{state.image_width} * state.image_height <= limits::image_pixels &&
                     is_whole(scan_of(state));
  if (!plain) return std::nullopt;
  return Extent{static_cast<int>(state.image_width), static_cast<int>(state.image_height)};
} catch (const Error&) {
  return std::nullopt;  // Decoding it will say what is wrong.
}

std::string encode_jpeg(const Image& image, const std::string& comment) {
  Destination destination;
  Codec<jpeg_compress_struct> codec;
  jpeg_compress_struct& state = codec.state;
  codec.guard([&] {
    jpeg_create_compress(&state);
    state.dest = &destination;
    state.image_width = image.width();
    state.image_height = image.height();
    state.input_components = 3;
    state.in_color_space = JCS_RGB;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, quality, TRUE);
    // Full-resolution colour, or thin coloured lines would smear.
    state.comp_info[0].h_samp_factor = 1;
    state.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&state, TRUE);
    if (!comment.empty()) {
      jpeg_write_marker(&state, JPEG_COM, reinterpret_cast<const JOCTET*>(comment.data()), comment.size());
    }
    for (int y = 0; y < image.height(); ++y) {
      auto* row = const_cast<std::uint8_t*>(image.at(0, y));
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
  });
  return std::move(destination.file);
}

}  // namespace opgraft::image
