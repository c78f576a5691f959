#include "media/image/jpeg_scan.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

namespace opgraft::image {
namespace {

constexpr int block_places = 64;
constexpr int longest_code = 16;
constexpr int stride_bits = 10;
constexpr int first_restart_marker = 0xd0;
constexpr int end_marker = 0xd9;
/// Above the size of any block, so that one may be read before its end is checked.
constexpr std::size_t spare_bytes = 512;

/// What some coefficients take of the data and of their block. No bits means no such code.
struct alignas(2) Step {
  static constexpr int ends_block = 128;

  std::uint8_t bits = 0;
  std::uint8_t places = 0;  ///< Plus `ends_block`, if it does.
};

/// A table's codes, by the bits that come next.
class Codes {
 public:
  Codes(const HuffmanTable& table, bool is_ac) : singles_(std::size_t{1} << longest_code) {
    std::array<int, std::size_t{1} << stride_bits> lengths{};  // Of the codes that are no longer than a stride.
    std::size_t filled = 0;
    Bytes symbols = table.symbols;
    for (int length = 1; length <= std::ssize(table.counts); ++length) {
      const std::size_t width = singles_.size() >> length;
      for (int i = 0; i < table.counts[length - 1] && !symbols.empty() && filled + width <= singles_.size(); ++i) {
        std::fill_n(&singles_[filled], width, step_of(length, symbols.front(), is_ac));
        std::fill_n(&lengths[filled >> beyond_stride], width >> beyond_stride, length);
        filled += width;
        symbols = symbols.subspan(1);
      }
    }
    for (std::size_t index = 0; index < strides_.size(); ++index) {
      Step& stride = strides_[index];
      while (stride.bits < stride_bits && stride.places < block_places) {
        const std::size_t ahead = (index << stride.bits) % strides_.size();
        const Step next = singles_[ahead << beyond_stride];
        if (next.bits == 0 || lengths[ahead] == 0 || stride.bits + lengths[ahead] > stride_bits) break;
        stride.bits += next.bits;
        stride.places += next.places;
        if (!is_ac) break;
      }
    }
  }

  /// Over as many coefficients as it can, within the block that has `place` of them already.
  Step step(std::uint64_t bits, int place) const {
    const Step stride = strides_[bits >> (64 - stride_bits)];
    const bool fits = stride.bits != 0 && place + (stride.places % Step::ends_block) < block_places;
    if (fits) [[likely]] {
      return stride;
    }
    return singles_[bits >> (64 - longest_code)];
  }

 private:
  static constexpr int beyond_stride = longest_code - stride_bits;

  static Step step_of(int length, int symbol, bool is_ac) {
    const int zeros = symbol / 16;
    const int size = symbol % 16;
    if (!is_ac && zeros != 0) return {};
    const int places = !is_ac || size != 0 || zeros == 15 ? zeros + 1 : Step::ends_block;
    return {static_cast<std::uint8_t>(length + size), static_cast<std::uint8_t>(places)};
  }

  std::vector<Step> singles_;
  /// All the coefficients whose codes lie within the next few bits.
  std::array<Step, std::size_t{1} << stride_bits> strides_{};
};

/// The data up to a marker, without the zero that follows each 0xff.
class Segment {
 public:
  /// Takes it off `data`, and returns the marker's code, or 0 if there is none.
  int take_from(Bytes& data) {
    bytes_.clear();
    int code = 0;
    while (code == 0) {
      const void* found = data.size() < 2 ? nullptr : std::memchr(data.data(), 0xff, data.size() - 1);
      if (found == nullptr) break;
      const auto* after = static_cast<const std::uint8_t*>(found) + 1;
      code = *after;
      bytes_.insert(bytes_.end(), data.data(), code == 0 ? after : after - 1);
      data = data.subspan(after + 1 - data.data());
    }
    position_ = 0;
    end_ = 8 * bytes_.size();
    bytes_.resize(bytes_.size() + spare_bytes);
    return code;
  }

  bool skip_block(const Codes& dc, const Codes& ac) {
    std::size_t position = position_;
    int place = 0;
    Step step = dc.step(bits_at(position), 0);
    for (;;) {
      // Shifting what was read before the step keeps that read out of the chain from one step to the next.
      const std::uint64_t ahead = bits_at(position) << step.bits;
      position += step.bits;
      place += step.places;
      if (step.bits == 0 || place >= block_places) break;
      step = ac.step(ahead, place);
    }
    position_ = position;
    return step.bits != 0 && position <= end_ && (place == block_places || place > Step::ends_block);
  }

  bool is_used_up() const { return end_ - position_ < 8; }

 private:
  std::uint64_t bits_at(std::size_t position) const {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes_[position / 8], sizeof word);
    return be64toh(word) << (position % 8);
  }

  std::vector<std::uint8_t> bytes_;
  std::size_t position_ = 0;
  std::size_t end_ = 0;
};

}  // namespace

bool is_whole(const JpegScan& scan) {
  std::map<const std::uint8_t*, Codes> tables;  // Components share them.
  const auto codes_of = [&](const HuffmanTable& table, bool is_ac) {
    return &tables.try_emplace(table.counts.data(), table, is_ac).first->second;
  };
  std::vector<std::pair<const Codes*, const Codes*>> blocks;
  for (const auto& [dc, ac, count] : scan.components) {
    blocks.insert(blocks.end(), count, {codes_of(dc, false), codes_of(ac, true)});
  }

  const std::int64_t interval = scan.restart_interval != 0 ? scan.restart_interval : scan.units;
  Bytes data = scan.data;
  Segment segment;
  for (std::int64_t done = 0; done < scan.units;) {
    const std::int64_t end = std::min(done + interval, scan.units);
    const std::int64_t marker = end == scan.units ? end_marker : first_restart_marker + (done / interval % 8);
    if (segment.take_from(data) != marker) return false;
    for (; done < end; ++done) {
      for (const auto& [dc, ac] : blocks) {
        if (!segment.skip_block(*dc, *ac)) return false;
      }
    }
    if (!segment.is_used_up()) return false;
  }
  return true;
}

}  // namespace opgraft::image
