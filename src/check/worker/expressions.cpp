#include "check/worker/expressions.hpp"

#include "opgraft/tensor.hpp"

namespace opgraft::check {
namespace {

constexpr std::int64_t undefined = std::numeric_limits<std::int64_t>::min();

std::int64_t divide(std::int64_t first, std::int64_t second, bool up) {
  if (second == 0 || first == undefined) return undefined;
  const std::int64_t truncated = first / second;
  if (first % second == 0) return truncated;
  const bool negative = (first < 0) != (second < 0);
  return truncated + (up ? 1 : 0) - (negative ? 1 : 0);
}

}  // namespace

std::int64_t apply(trt::Operation operation, std::int64_t first, std::int64_t second) {
  std::int64_t result = 0;
  switch (operation) {
    case trt::Operation::sum: return __builtin_add_overflow(first, second, &result) ? undefined : result;
    case trt::Operation::product: return __builtin_mul_overflow(first, second, &result) ? undefined : result;
    case trt::Operation::subtract: return __builtin_sub_overflow(first, second, &result) ? undefined : result;
    case trt::Operation::max: return std::max(first, second);
    case trt::Operation::min: return std::min(first, second);
    case trt::Operation::equal: return first == second ? 1 : 0;
    case trt::Operation::less: return first < second ? 1 : 0;
    case trt::Operation::floor_divide: return divide(first, second, false);
    case trt::Operation::ceil_divide: return divide(first, second, true);
  }
  return undefined;
}

std::string to_string(const std::vector<SampledShape>& shapes) {
  std::string text;
  for (const SampledShape& shape : shapes) {
    Dims dims;
    for (const SampledExtent& extent : shape) dims.push_back(extent.constant ? extent.values[0] : -1);
    text += (text.empty() ? "" : ", ") + opgraft::to_string(dims);
  }
  return text;
}

}  // namespace opgraft::check
