#include "vision/detector/uncached_copy.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace opgraft::detector {
namespace {

TEST(UncachedCopy, PacksRowsAtAnyAlignmentAndTouchesNothingElse) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const std::size_t row_bytes = 1 + (random() % 300);
    const std::size_t pitch = row_bytes + (trial % 2 == 0 ? 0 : random() % 70);
    const int rows = 1 + static_cast<int>(random() % 4);
    const std::size_t offset = random() % 64;
    std::vector<std::uint8_t> from(((rows - 1) * pitch) + row_bytes);
    for (std::uint8_t& value : from) value = static_cast<std::uint8_t>(random());

    std::vector<std::byte> to(offset + (rows * row_bytes) + 64, std::byte{7});
    std::vector<std::byte> expected = to;
    for (std::size_t i = 0; i < rows * row_bytes; ++i) {
      expected[offset + i] = std::byte{from[(i / row_bytes * pitch) + (i % row_bytes)]};
    }
    copy_rows_past_cache(to.data() + offset, from.data(), pitch, row_bytes, rows);
    ASSERT_EQ(to, expected) << trial;
  }
}

}  // namespace
}  // namespace opgraft::detector
