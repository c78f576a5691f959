#include "vision/detector/uploader.hpp"

#include <algorithm>
#include <bit>

#include "media/image/view.hpp"
#include "vision/detector/uncached_copy.hpp"

namespace opgraft::detector {
namespace {

constexpr std::size_t staging_bytes = std::size_t{16} << 20;

/// How many of the rows that are left to stage next. The GPU fetches faster than the CPU stages, so the pieces can
/// shrink, and little is left to fetch after the last. Each is large enough to repay a call.
int piece_rows(int rows_left, std::size_t row_bytes) {
  constexpr std::size_t last_piece = std::size_t{128} << 10;
  constexpr std::size_t largest_piece = std::size_t{1} << 20;
  const std::size_t left = rows_left * row_bytes;
  if (left <= last_piece) return rows_left;
  return std::max(1, static_cast<int>(std::min(left / 8 * 5, largest_piece) / row_bytes));
}

}  // namespace

ImageView Uploader::upload(const ImageView& picture, cuda::StreamHandle stream) {
  const std::size_t row = image::row_bytes(picture);
  if (picture.on_gpu && picture.pitch == row) return picture;

  if (const std::size_t bytes = row * picture.height; bytes > picture_.size()) {
    cuda::synchronize(stream);  // The previous picture may still be in use.
    picture_ = cuda::Buffer(std::bit_ceil(bytes));
  }
  if (!picture.on_gpu && !cuda::is_pinned(picture.pixels)) {
    upload_pageable(picture, stream);
  } else if (picture.pitch == row) {
    cuda::copy(picture_.data(), picture.pixels, row * picture.height, stream);
  } else {
    cuda::copy_2d(picture_.data(), row, picture.pixels, picture.pitch, row, picture.height, stream);
  }
  return {.pixels = reinterpret_cast<const std::uint8_t*>(picture_.data()),
          .width = picture.width,
          .height = picture.height,
          .pitch = row,
          .format = picture.format,
          .on_gpu = true};
}

/// The GPU reads only pinned memory. It fetches one piece from there while the CPU stages the next.
void Uploader::upload_pageable(const ImageView& picture, cuda::StreamHandle stream) {
  const std::size_t row = image::row_bytes(picture);
  for (int first = 0, rows = 0; first < picture.height; first += rows) {
    rows = piece_rows(picture.height - first, row);
    const std::size_t bytes = rows * row;
    if (staged_ + bytes > staging_.size()) {
      if (staged_ != 0) cuda::synchronize(stream);
      if (bytes > staging_.size()) staging_ = cuda::Buffer(std::max(bytes, staging_bytes), cuda::Memory::pinned);
      rewind();
    }
    copy_rows_past_cache(staging_.data() + staged_, picture.pixels + (first * picture.pitch), picture.pitch, row, rows);
    cuda::copy(picture_.data() + (first * row), staging_.data() + staged_, bytes, stream);
    staged_ += bytes;
  }
}

}  // namespace opgraft::detector
