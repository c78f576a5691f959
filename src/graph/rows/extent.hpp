// Sizes as products: 12 × batch × length.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/facts.hpp"

namespace opgraft::rows {

/// A number times some unknowns, of which only the batch size differs between a request alone and in company.
class Extent {
 public:
  static constexpr int batch_symbol = 0;

  Extent() = default;
  explicit Extent(std::int64_t number) : factor_(number) {}
  static Extent symbol(int number);
  static Extent batch() { return symbol(batch_symbol); }

  /// Shape inference carries an extent as the name of a dimension. These read what the next two wrote.
  static Extent of(const Dimension& dimension);
  static std::optional<Extent> of(const graph::Element& element);
  Dimension dimension() const;
  graph::Element element() const;

  std::optional<std::int64_t> number() const;
  bool has_batch() const { return !symbols_.empty() && symbols_.front() == batch_symbol; }

  Extent operator*(const Extent& other) const;
  /// Nothing unless the division is exact for all values of the unknowns.
  std::optional<Extent> over(const Extent& divisor) const;
  bool operator==(const Extent&) const = default;

 private:
  std::int64_t factor_ = 1;
  /// Sorted, with repeats.
  std::vector<int> symbols_;
};

Extent product(std::span<const Dimension> dimensions);

}  // namespace opgraft::rows
