// That an engine's tensors are right, as claims which runs of the shaken reference can bear out.
#pragma once

#include <bit>
#include <memory>
#include <optional>
#include <vector>

#include "opgraft/graph.hpp"
#include "verify/envelope.hpp"

namespace opgraft::verify {

class Claim {
 public:
  virtual ~Claim() = default;

  virtual void widen(const Tensors& shaken) = 0;
  virtual Misfit measure() const = 0;

  /// The tensor, as the model names it.
  std::string tensor;
  /// The reference's outputs that widen() reads.
  Strings reads;
  /// The latest measurement.
  Misfit misfit;
};

/// Element by element.
class ValueClaim : public Claim {
 public:
  ValueClaim(Envelope bounds, Tensor value, Leeway allowed)
      : envelope(std::move(bounds)), actual(std::move(value)), leeway(allowed) {}

  void widen(const Tensors& shaken) override {
    envelope.widen(shaken.at(reads.front()));
    if (leeway == Leeway::small) envelope.reach_to(shaken.at(reads.front()));
  }
  Misfit measure() const override { return envelope.measure(actual, leeway); }

  Envelope envelope;
  Tensor actual;
  Leeway leeway;
};

/// Widens the claims that do not fit until they do, or further runs are unlikely to help. Those that fit are removed.
template <class Claims, class Shake>
void settle(Claims& claims, const Shake& shake) {
  constexpr unsigned most_runs = 16;
  for (unsigned run = 1; run <= most_runs && !claims.empty(); ++run) {
    if (const std::optional<Tensors> shaken = shake()) {
      for (const auto& claim : claims) claim->widen(*shaken);
    }
    if (!std::has_single_bit(run)) continue;  // Measuring costs as much as a run.
    for (const auto& claim : claims) claim->misfit = claim->measure();
    std::erase_if(claims, [](const auto& claim) { return claim->misfit.fits(); });
  }
}

}  // namespace opgraft::verify
