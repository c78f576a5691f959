// TensorRT 8 clamps int64 constants to 32 bits. That is harmless for a sentinel, such as the end of a Slice, and wrong
// for data. This follows each oversized constant to where it is used.
#pragma once

#include <string>
#include <unordered_map>

#include "lower/site.hpp"

namespace opgraft::lowering {

class Int32Audit {
 public:
  /// Refuses a node that would compute with a clamped value.
  void visit(const Site& at);
  /// Refuses a result that may hold one.
  void require_exact(Value value);

 private:
  /// The least and the greatest value beyond int32, or 0 where there is none.
  struct Excess {
    std::int64_t low = 0;
    std::int64_t high = 0;
  };

  Excess excess_of(Value value);

  std::unordered_map<const graph::Fact*, Excess> known_;
};

}  // namespace opgraft::lowering
