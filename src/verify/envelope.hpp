// The values that a right engine may give for one tensor.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "opgraft/tensor.hpp"
#include "verify/precision.hpp"

namespace opgraft::verify {

/// What every judgement of one set of inputs shares.
struct Terms {
  Precision precision = Precision::float32;
  /// Seeded data may leave a function's domain, and what follows a NaN differs between right implementations.
  bool ignores_nan = false;
};

/// How much of the shaken reference's movement excuses a difference.
enum class Leeway : std::uint8_t {
  small,   ///< Only what is small beside the values, unless few move more: a fault can hide behind a near-tie.
  smooth,  ///< All of it, element by element.
  jumps,   ///< Also a jump in as many other elements as jumped there, and another shape if it took one.
};

struct Misfit {
  /// The worst error as a multiple of its tolerance.
  double excess = 0;
  /// The largest absolute error.
  double error = 0;
  std::string summary;

  bool fits() const { return excess <= 1; }
};

/// The elements that are judged: all of them, or an even sample of a tensor with tens of millions.
std::vector<double> judged_values(const Tensor& tensor);

/// The median magnitude of the finite values other than 0. Unlike a mean, a pole or a mask's -1e9 leaves it alone.
double typical_magnitude(std::vector<double> values);

class Envelope {
 public:
  Envelope(const Tensor& expected, const Terms& terms);

  /// Takes in a result of the shaken reference.
  void widen(const Tensor& shaken);

  Misfit measure(const Tensor& actual, Leeway leeway) const;
  /// Takes in a shaken result, or one that is known to be right, for is_within_reach().
  void reach_to(const Tensor& right);
  /// Whether `actual`, as a whole, is about as near to the expected tensor as the results that were taken in.
  bool is_within_reach(const Tensor& actual) const;
  /// Whether `actual` is infinite or NaN where the reference is finite and steady.
  bool overflows(const Tensor& actual) const;

 private:
  /// From 0 for the expected tensor to 1 for one that has nothing in common with it.
  struct Distance {
    double in_place = 0;
    /// Near-ties mostly reorder values, so they hide little here.
    double sorted = 0;
  };

  Distance distance(const Tensor& other) const;
  /// A change beyond this is no longer rounding.
  double jump(double expected) const;
  double usual_spread() const;
  bool is_mostly_steady() const;
  double difference(double expected, double actual) const;

  Terms terms_;
  Dims dims_;
  bool is_real_;
  std::vector<double> expected_;
  std::vector<float> spread_;
  double typical_;
  double slack_ = 0;
  std::size_t most_jumps_ = 0;
  bool changes_shape_ = false;
  Distance reach_;
};

}  // namespace opgraft::verify
