#include "runtime/tensorrt/narrowing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::trt {
namespace {

bool survives_narrowing(std::int64_t value) { return std::in_range<std::int32_t>(value); }
bool survives_narrowing(double value) {
  return !std::isfinite(value) || std::abs(value) <= std::numeric_limits<float>::max();
}

template <class Wide>
void require_narrow_values(const TensorInfo& input, const Tensor& given) {
  const std::span<const Wide> values = given.values<Wide>();
  const auto lost = std::ranges::find_if_not(values, [](Wide value) { return survives_narrowing(value); });
  if (lost == values.end()) return;
  fail("the input '{}' holds {}, which does not fit the {} that the engine takes{}", printable(input.name), *lost,
       to_string(input.type), std::is_integral_v<Wide> ? "; TensorRT has int64 from release 10" : "");
}

}  // namespace

Tensor as_input(const TensorInfo& input, const Tensor& given) {
  if (given.type() == input.type) return given;
  if (!narrows_to(given.type(), input.type)) {
    fail("the input '{}' is {}, but the engine takes {}", printable(input.name), to_string(given.type()),
         to_string(input.type));
  }
  if (given.type() == DataType::int64) {
    require_narrow_values<std::int64_t>(input, given);
  } else {
    require_narrow_values<double>(input, given);
  }
  return given.cast(input.type);
}

}  // namespace opgraft::trt
