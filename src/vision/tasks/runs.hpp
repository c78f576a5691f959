#pragma once

#include <algorithm>
#include <cstdint>

#include "opgraft/detection.hpp"

namespace opgraft::tasks {

/// Calls visit(x, top, bottom) for each stretch of a column that is in the object. Runs beyond the image are ignored.
template <class Visit>
void for_each_stretch(const Mask& mask, const Visit& visit) {
  if (mask.width < 1 || mask.height < 1) return;
  const std::int64_t pixels = std::int64_t{mask.width} * mask.height;
  std::int64_t at = 0;
  for (std::size_t i = 0; i + 1 < mask.runs.size(); i += 2) {
    at += mask.runs[i];
    for (const std::int64_t end = std::min(at + mask.runs[i + 1], pixels); at < end;) {
      const auto top = static_cast<int>(at % mask.height);
      const auto bottom = static_cast<int>(std::min<std::int64_t>(mask.height, top + (end - at)));
      visit(static_cast<int>(at / mask.height), top, bottom);
      at += bottom - top;
    }
  }
}

}  // namespace opgraft::tasks
