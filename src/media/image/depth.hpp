// Cameras' programs store 10 or 12 bits in the low bits of 16, and often do not say so.
#pragma once

#include <cstdint>

#include "base/fail.hpp"

namespace opgraft::image {

/// Looks at the 16-bit colour samples of a file that does not give their range.
class DepthDoubt {
 public:
  void add(std::uint16_t sample) {
    used_ |= sample;
    widened_ &= sample % 257 == 0;
  }

  bool uses_high_bits() const { return used_ >= 4096; }

  /// Read as it stands such a picture is nearly black, and nothing in it tells 10 bits from 12. Samples that were
  /// stretched or shifted from fewer bits are known to be dark.
  void refuse_if_doubtful() const {
    if (uses_high_bits() || widened_ || used_ % 16 == 0) return;
    fail(
        "its 16-bit samples are all below 4096, and it does not say how many bits they have: scale them to 8 or 16 "
        "bits");
  }

 private:
  unsigned used_ = 0;
  bool widened_ = true;
};

}  // namespace opgraft::image
