#include "graph/rows/extent.hpp"

#include <algorithm>
#include <iterator>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::rows {

Extent Extent::symbol(int number) {
  Extent extent;
  extent.symbols_ = {number};
  return extent;
}

Extent Extent::of(const Dimension& dimension) {
  if (dimension.is_fixed()) return Extent(dimension.size);
  std::optional<Extent> extent;
  for (const std::string_view word : split(dimension.name, '*')) {
    const std::optional<std::int64_t> number = parse_integer(word);
    if (!number) fail("has an axis of unknown size");
    extent = extent ? *extent * symbol(static_cast<int>(*number)) : Extent(*number);
  }
  if (!extent) fail("has an axis of unknown size");
  return *extent;
}

std::optional<Extent> Extent::of(const graph::Element& element) {
  if (element.number) return Extent(static_cast<std::int64_t>(*element.number));
  if (element.symbol.empty()) return std::nullopt;
  return of(Dimension(element.symbol));
}

Dimension Extent::dimension() const {
  if (symbols_.empty()) return factor_;
  std::string name = std::to_string(factor_);
  for (const int number : symbols_) name += fmt::format("*{}", number);
  return name;
}

graph::Element Extent::element() const {
  if (symbols_.empty()) return {static_cast<long double>(factor_), {}};
  return {{}, dimension().name};
}

std::optional<std::int64_t> Extent::number() const { return symbols_.empty() ? std::optional(factor_) : std::nullopt; }

Extent Extent::operator*(const Extent& other) const {
  constexpr std::size_t most_symbols = 64;
  Extent result;
  std::ranges::merge(symbols_, other.symbols_, std::back_inserter(result.symbols_));
  if (__builtin_mul_overflow(factor_, other.factor_, &result.factor_) || result.symbols_.size() > most_symbols) {
    fail("computes a size that is too large");
  }
  return result;
}

std::optional<Extent> Extent::over(const Extent& divisor) const {
  if (divisor.factor_ <= 0 || factor_ % divisor.factor_ != 0 || !std::ranges::includes(symbols_, divisor.symbols_)) {
    return std::nullopt;
  }
  Extent result(factor_ / divisor.factor_);
  std::ranges::set_difference(symbols_, divisor.symbols_, std::back_inserter(result.symbols_));
  return result;
}

Extent product(std::span<const Dimension> dimensions) {
  Extent result;
  for (const Dimension& dimension : dimensions) result = result * Extent::of(dimension);
  return result;
}

}  // namespace opgraft::rows
