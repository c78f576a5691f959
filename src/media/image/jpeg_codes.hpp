// A JPEG's Huffman codes, arranged for passing over coefficients rather than for reading them.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "media/image/codecs.hpp"

namespace opgraft::image {

/// As a file has it: how many codes there are of 1 to 16 bits, and then their symbols in order.
struct HuffmanTable {
  Bytes counts;
  Bytes symbols;
};

/// What some coefficients take of the data and of their block.
struct Step {
  static constexpr unsigned block_places = 64;
  static constexpr unsigned ends_block = 128;
  static constexpr unsigned most_bits = 31;

  std::uint8_t bits = 0;               ///< 0 if there is no such code.
  std::uint8_t places = block_places;  ///< Plus `ends_block`, if it does.
};

/// Each is found by the data that comes next, from the highest bit down.
class JpegCodes {
 public:
  JpegCodes(const HuffmanTable& table, bool is_ac);

  Step one(std::uint64_t ahead) const {
    const std::size_t code = ahead >> (64 - longest_code);
    return code < first_long_ ? short_[code >> (longest_code - stride_bits)] : long_[code - first_long_];
  }

  /// All the coefficients whose codes lie within the next few bits. If there is none, it takes a whole block's places.
  const Step& several(std::uint64_t ahead) const { return strides_[ahead >> (64 - stride_bits)]; }

 private:
  static constexpr int longest_code = 16;
  static constexpr int stride_bits = 10;
  template <class T>
  using ByStride = std::array<T, std::size_t{1} << stride_bits>;

  void join_strides(const ByStride<std::uint8_t>& lengths);

  ByStride<Step> strides_{};
  ByStride<Step> short_{};
  /// Codes rise with their length, so those longer than a stride are all from here on.
  std::size_t first_long_ = 0;
  std::vector<Step> long_;
};

}  // namespace opgraft::image
