#include "vision/detector/uncached_copy.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstring>

namespace opgraft::detector {
namespace {

#ifdef __SSE2__
/// Only whole cache lines gain from streaming stores.
void stream_bytes(std::byte* to, const std::uint8_t* from, std::size_t size) {
  constexpr std::size_t line = 64;
  std::size_t at = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, at);
  for (; size - at >= line; at += line) {
    for (std::size_t part = 0; part < line; part += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at + part),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at + part)));
    }
  }
  std::memcpy(to + at, from + at, size - at);
}

void finish_streaming() { _mm_sfence(); }
#else
void stream_bytes(std::byte* to, const std::uint8_t* from, std::size_t size) { std::memcpy(to, from, size); }
void finish_streaming() {}
#endif

}  // namespace

void copy_rows_past_cache(std::byte* to, const std::uint8_t* from, std::size_t pitch, std::size_t row_bytes, int rows) {
  if (pitch == row_bytes) {
    stream_bytes(to, from, rows * row_bytes);
  } else {
    for (int row = 0; row < rows; ++row) stream_bytes(to + (row * row_bytes), from + (row * pitch), row_bytes);
  }
  finish_streaming();
}

}  // namespace opgraft::detector
