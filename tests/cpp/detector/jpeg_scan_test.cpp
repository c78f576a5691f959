// Scans are written here symbol by symbol, so it is known which are whole.
#include "media/image/jpeg_scan.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

namespace opgraft::image::jpeg_scan_test {
namespace {

constexpr int end_of_block = 0;
constexpr int sixteen_zeros = 0xf0;

/// Gives the symbols codes of 2 to 16 bits, in a random order.
struct Code {
  Code(std::vector<std::uint8_t> all, std::minstd_rand& random) : symbols(std::move(all)) {
    std::ranges::shuffle(symbols, random);
    unsigned next = 0;
    std::size_t given = 0;
    for (int length = 1; length <= 16; ++length, next *= 2) {
      const std::size_t room = length == 16 ? symbols.size() : ((1U << length) - next) / 3;
      for (; counts[length - 1] < room && given < symbols.size(); ++counts[length - 1]) {
        words[symbols[given++]] = {next++, length};
      }
    }
  }

  HuffmanTable table() const { return {counts, symbols}; }

  std::vector<std::uint8_t> symbols;
  std::array<std::uint8_t, 16> counts{};
  std::map<int, std::pair<unsigned, int>> words;
};

std::vector<std::uint8_t> ac_symbols() {
  std::vector<std::uint8_t> all{end_of_block, sixteen_zeros};
  for (int zeros = 0; zeros < 4; ++zeros) {
    for (int size = 1; size <= 10; ++size) all.push_back((16 * zeros) + size);
  }
  return all;
}

enum class Fault : std::uint8_t { none, missing_block, extra_blocks, overfull_block, unknown_code };

class ScanWriter {
 public:
  explicit ScanWriter(int seed) : random_(seed + 1), is_flat_(seed % 4 == 0), luma_blocks_(1 + (seed % 3)) {
    for (int component = 0; component < 2; ++component) {
      codes_.emplace_back(std::vector<std::uint8_t>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, random_);
      codes_.emplace_back(ac_symbols(), random_);
    }
  }

  bool writes_whole(int units, Fault fault) {
    const int per_unit = luma_blocks_ + 2;
    const int blocks = (units * per_unit) - (fault == Fault::missing_block ? 1 : 0);
    const int faulty = static_cast<int>(random_() % blocks);
    for (int i = 0; i < blocks + (fault == Fault::extra_blocks ? 3 : 0); ++i) {
      write_block(i % per_unit < luma_blocks_ ? 0 : 2, i == faulty ? fault : Fault::none);
    }
    while (filled_ != 0) write_bits(1, 1);
    data_.insert(data_.end(), {0xff, 0xd9});
    return is_whole({.components = {{codes_[0].table(), codes_[1].table(), luma_blocks_},
                                    {codes_[2].table(), codes_[3].table(), 2}},
                     .units = units,
                     .data = data_});
  }

 private:
  void write_bits(unsigned value, int count) {
    for (int bit = count - 1; bit >= 0; --bit) {
      if (filled_ == 0) data_.push_back(0);
      data_.back() |= ((value >> bit) & 1) << (7 - filled_);
      filled_ = (filled_ + 1) % 8;
      if (filled_ == 0 && data_.back() == 0xff) data_.push_back(0);
    }
  }

  void write_symbol(const Code& code, int symbol) {
    const auto [word, length] = code.words.at(symbol);
    write_bits(word, length);
    write_bits(is_flat_ ? 0 : random_(), symbol % 16);
  }

  /// Flat blocks are all alike, so a walk that starts within one may never fall into step.
  void write_block(int dc, Fault fault) {
    const Code& ac = codes_[dc + 1];
    write_symbol(codes_[dc], is_flat_ ? 9 : static_cast<int>(random_() % 12));
    if (fault == Fault::unknown_code) write_bits(0xffff, 16);
    if (fault == Fault::overfull_block) {
      for (int i = 0; i < 4; ++i) write_symbol(ac, sixteen_zeros);
      return;
    }
    int left = 63;
    for (auto wanted = is_flat_ ? 0 : random_() % 40; wanted > 0 && left > 0; --wanted) {
      const int zeros = std::min(static_cast<int>(random_() % 4), left - 1);
      write_symbol(ac, (16 * zeros) + 1 + static_cast<int>(random_() % 10));
      left -= zeros + 1;
    }
    if (left > 0) write_symbol(ac, end_of_block);
  }

  std::minstd_rand random_;
  bool is_flat_;
  int luma_blocks_;
  std::vector<Code> codes_;
  std::vector<std::uint8_t> data_;
  int filled_ = 0;
};

TEST(JpegScan, IsWholeOnlyWithoutAFaultAtAnyLength) {
  for (int seed = 0; seed < 48; ++seed) {
    const int units = 1 + (seed * seed / (seed % 4 == 0 ? 1 : 8));
    for (const Fault fault :
         {Fault::none, Fault::missing_block, Fault::extra_blocks, Fault::overfull_block, Fault::unknown_code}) {
      EXPECT_EQ(ScanWriter(seed).writes_whole(units, fault), fault == Fault::none)
          << "seed " << seed << ", fault " << static_cast<int>(fault);
    }
  }
}

}  // namespace
}  // namespace opgraft::image::jpeg_scan_test
