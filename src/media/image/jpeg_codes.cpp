#include "media/image/jpeg_codes.hpp"

#include <algorithm>

namespace opgraft::image {
namespace {

Step step_of(int length, int symbol, bool is_ac) {
  const int zeros = symbol / 16;
  const int size = symbol % 16;
  if (!is_ac && zeros != 0) return {};
  const int places = !is_ac || size != 0 || zeros == 15 ? zeros + 1 : static_cast<int>(Step::ends_block);
  return {static_cast<std::uint8_t>(length + size), static_cast<std::uint8_t>(places)};
}

}  // namespace

JpegCodes::JpegCodes(const HuffmanTable& table, bool is_ac) {
  constexpr std::size_t all_codes = std::size_t{1} << longest_code;
  constexpr int beyond_stride = longest_code - stride_bits;
  ByStride<std::uint8_t> lengths{};
  std::size_t filled = 0;
  Bytes symbols = table.symbols;
  for (int length = 1; length <= std::ssize(table.counts); ++length) {
    const std::size_t width = all_codes >> length;
    for (int i = 0; i < table.counts[length - 1] && !symbols.empty() && filled + width <= all_codes; ++i) {
      const Step step = step_of(length, symbols.front(), is_ac);
      if (length <= stride_bits) {
        std::fill_n(&short_[filled >> beyond_stride], width >> beyond_stride, step);
        std::fill_n(&lengths[filled >> beyond_stride], width >> beyond_stride, length);
        first_long_ = filled + width;
      } else {
        long_.insert(long_.end(), width, step);
      }
      filled += width;
      symbols = symbols.subspan(1);
    }
  }
  long_.resize(all_codes - first_long_);
  strides_ = short_;
  if (is_ac) join_strides(lengths);
}

void JpegCodes::join_strides(const ByStride<std::uint8_t>& lengths) {
  for (std::size_t index = 0; index < strides_.size(); ++index) {
    Step& stride = strides_[index];
    while (stride.bits < stride_bits && stride.places < Step::block_places) {
      const std::size_t ahead = (index << stride.bits) % strides_.size();
      const Step next = short_[ahead];
      const bool stays_in_block = stride.places + (next.places % Step::ends_block) < Step::block_places;
      if (!stays_in_block || stride.bits + lengths[ahead] > stride_bits) break;
      stride.bits += next.bits;
      stride.places += next.places;
    }
  }
}

}  // namespace opgraft::image
