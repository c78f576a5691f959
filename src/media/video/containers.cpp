#include "media/video/containers.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>

#include "base/files.hpp"
#include "base/text.hpp"
#include "media/image/formats.hpp"

namespace opgraft::video {
namespace {

constexpr std::string_view video_extensions =
    ".mp4 .m4v .mov .3gp .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .vob .flv .wmv .asf .ogv .mxf .nut .dv .rm .ivf "
    ".y4m "
    ".h264 .264 .h265 .265 .hevc .mjpeg .mjpg";
constexpr std::string_view matroska_signature = "\x1a\x45\xdf\xa3";
constexpr std::size_t chunk_header_bytes = 16;

/// Zeros stand for what is past the end.
std::string header_at(std::istream& file, std::uint64_t position) {
  std::string header(chunk_header_bytes, '\0');
  file.clear();
  file.seekg(static_cast<std::streamoff>(position)).read(header.data(), chunk_header_bytes);
  return header;
}

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const unsigned char byte : bytes) value = (value << 8U) | byte;
  return value;
}

// Each gives the length of the chunk with this header; nothing for one of unknown length, or for trailing bytes.
using ChunkLength = std::optional<std::uint64_t>;

ChunkLength mp4_box(std::string_view header) {
  const auto types = split("ftyp styp moov moof mdat mfra sidx free skip wide uuid meta", ' ');
  if (std::ranges::count(types, header.substr(4, 4)) == 0) return std::nullopt;
  std::uint64_t length = big_endian(header.substr(0, 4));
  if (length == 1) length = big_endian(header.substr(8, 8));
  return length >= 8 ? ChunkLength(length) : std::nullopt;
}

ChunkLength riff_chunk(std::string_view header) {
  const std::uint64_t length = big_endian(std::string{header[7], header[6], header[5], header[4]});
  return header.starts_with("RIFF") && length != 0xffffffff ? ChunkLength(8 + length) : std::nullopt;
}

ChunkLength matroska_element(std::string_view header) {
  if (!header.starts_with(matroska_signature) && !header.starts_with("\x18\x53\x80\x67")) return std::nullopt;
  const unsigned bytes = std::countl_zero(static_cast<unsigned char>(header[4])) + 1;
  if (bytes > 8) return std::nullopt;
  const std::uint64_t unknown = (std::uint64_t{1} << (7 * bytes)) - 1;
  const std::uint64_t length = big_endian(header.substr(4, bytes)) & unknown;
  return length != unknown ? ChunkLength(4 + bytes + length) : std::nullopt;
}

/// A transport stream is packets of one size, each with a mark. Camcorders put four bytes before that.
bool ends_within_packet(std::istream& file, std::uint64_t size) {
  constexpr std::uint64_t packet = 188;
  return std::ranges::any_of(std::array<std::uint64_t, 2>{0, 4}, [&](std::uint64_t prefix) {
    const auto is_marked = [&](std::uint64_t number) {
      return header_at(file, number * (prefix + packet))[prefix] == 'G';
    };
    return size % (prefix + packet) != 0 && is_marked(0) && is_marked(1) && is_marked(2) &&
           is_marked(size / (prefix + packet));
  });
}

auto chunk_reader_for(std::string_view start) -> ChunkLength (*)(std::string_view) {
  if (start.starts_with("RIFF") && start.substr(8, 4) == "AVI ") return riff_chunk;
  if (start.starts_with(matroska_signature)) return matroska_element;
  return mp4_box(start) ? mp4_box : nullptr;
}

}  // namespace

bool is_named_like_a_video(const std::filesystem::path& path) {
  return std::ranges::count(split(video_extensions, ' '), extension_of(path)) != 0;
}

bool is_video_file(const std::filesystem::path& path) {
  if (image::is_named_like_a_picture(path)) return false;
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return is_named_like_a_video(path);
  std::ifstream file(path, std::ios::binary);
  const std::string start = header_at(file, 0);
  if (extension_of(path).starts_with(".mjp")) return true;  // It starts as its first JPEG does.
  return !image::starts_like_a_picture(start) && (is_named_like_a_video(path) || chunk_reader_for(start) != nullptr);
}

bool is_camera(const std::filesystem::path& path) {
  constexpr unsigned video4linux_major = 81;
  if (path.native().starts_with("/dev/video") || path.native().starts_with("/dev/v4l/")) return true;
  struct stat status{};
  return !image::is_named_like_a_picture(path) && stat(path.c_str(), &status) == 0 && S_ISCHR(status.st_mode) &&
         major(status.st_rdev) == video4linux_major;
}

bool ends_early(std::istream& file) {
  const auto length_of = chunk_reader_for(header_at(file, 0));
  file.clear();
  const std::streamoff end = file.seekg(0, std::ios::end).tellg();
  if (end < 0) return false;
  const auto size = static_cast<std::uint64_t>(end);
  if (length_of == nullptr) return ends_within_packet(file, size);
  for (std::uint64_t position = 0; position < size;) {
    const ChunkLength length = length_of(header_at(file, position));
    if (!length) return false;
    if (*length > size - position) return true;
    position += *length;
  }
  return false;
}

}  // namespace opgraft::video
