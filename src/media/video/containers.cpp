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
constexpr std::string_view asf_signature = "\x30\x26\xb2\x75";
/// Enough for an Ogg page's table of segments.
constexpr std::size_t chunk_header_bytes = 288;

/// Zeros stand for what is past the end.
std::string header_at(std::istream& file, std::uint64_t position, std::size_t bytes = chunk_header_bytes) {
  std::string header(bytes, '\0');
  file.clear();
  file.seekg(static_cast<std::streamoff>(position)).read(header.data(), std::ssize(header));
  return header;
}

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const unsigned char byte : bytes) value = (value << 8U) | byte;
  return value;
}

std::uint64_t little_endian(std::string_view bytes) { return big_endian(std::string(bytes.rbegin(), bytes.rend())); }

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
  const std::uint64_t length = little_endian(header.substr(4, 4));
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

/// The header or the data. An index may follow, and holds no frames.
ChunkLength asf_object(std::string_view header) {
  const std::uint64_t length = little_endian(header.substr(16, 8));
  const bool is_known = header.starts_with(asf_signature) || header.starts_with("\x36\x26\xb2\x75");
  return is_known && length >= 24 ? ChunkLength(length) : std::nullopt;
}

ChunkLength mxf_item(std::string_view header) {
  constexpr unsigned key_bytes = 16;
  constexpr unsigned long_form = 0x80;
  if (!header.starts_with("\x06\x0e\x2b\x34")) return std::nullopt;
  const unsigned first = static_cast<unsigned char>(header[key_bytes]);
  if (first < long_form) return key_bytes + 1 + first;
  const unsigned bytes = first - long_form;
  const std::uint64_t length = big_endian(header.substr(key_bytes + 1, bytes));
  return bytes <= 8 && length <= INT64_MAX ? ChunkLength(key_bytes + 1 + bytes + length) : std::nullopt;
}

ChunkLength ogg_page(std::string_view header) {
  constexpr unsigned fixed_bytes = 27;
  if (!header.starts_with("OggS")) return std::nullopt;
  std::uint64_t length = fixed_bytes;
  for (const unsigned char segment : header.substr(fixed_bytes, static_cast<unsigned char>(header[fixed_bytes - 1])))
    length += 1 + segment;
  return length;
}

/// Its metadata has the size, as a float64, unless it was written to a pipe.
bool is_short_flv(std::istream& file, std::uint64_t size) {
  using namespace std::string_view_literals;
  constexpr std::string_view key = "\0\bfilesize\0"sv;
  const std::string start = header_at(file, 0, 4096);
  const std::size_t found = start.find(key);
  return start.starts_with("FLV") && found != std::string::npos &&
         std::bit_cast<double>(big_endian(start.substr(found + key.size(), 8))) > static_cast<double>(size);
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
  for (const auto reader : {mp4_box, asf_object, mxf_item, ogg_page}) {
    if (reader(start)) return reader;
  }
  return nullptr;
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

Length length_of(std::istream& file) {
  const auto read_chunk = chunk_reader_for(header_at(file, 0));
  file.clear();
  const std::streamoff end = file.seekg(0, std::ios::end).tellg();
  if (end < 0) return Length::unknown;
  const auto size = static_cast<std::uint64_t>(end);
  if (read_chunk == nullptr)
    return ends_within_packet(file, size) || is_short_flv(file, size) ? Length::too_short : Length::unknown;
  for (std::uint64_t position = 0; position < size;) {
    const ChunkLength length = read_chunk(header_at(file, position));
    if (!length) return Length::unknown;
    if (*length > size - position) return Length::too_short;
    position += *length;
  }
  return Length::as_stated;
}

bool has_broken_chunks(std::istream& avi) {
  for (std::uint64_t position = 0;;) {
    const std::string header = header_at(avi, position, 8);
    if (!avi) return false;
    const std::string name = header.substr(0, 4);
    if (!std::ranges::all_of(name, [](char letter) { return letter >= ' ' && letter <= '~'; })) return true;
    const std::uint64_t length = little_endian(header.substr(4));
    position += name == "RIFF" || name == "LIST" ? 12 : 8 + length + (length % 2);
  }
}

}  // namespace opgraft::video
