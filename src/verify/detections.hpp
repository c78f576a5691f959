// An NMS's result, compared as a set: a near-tie reorders detections, and one more or fewer shifts all the rest.
#pragma once

#include <vector>

#include "verify/claims.hpp"

namespace opgraft::verify {

class DetectionsClaim : public Claim {
 public:
  /// The lists hold the same outputs of the node, in the order of `reads`.
  DetectionsClaim(std::vector<Tensor> expected, std::vector<Tensor> actual, Precision precision)
      : expected_(std::move(expected)), actual_(std::move(actual)), precision_(precision) {}

  void widen(const Tensors& shaken) override;
  Misfit measure() const override;

 private:
  /// The detections that only one of the two has; infinite if the shapes have nothing in common.
  double unmatched(const std::vector<Tensor>& other) const;

  std::vector<Tensor> expected_;
  std::vector<Tensor> actual_;
  Precision precision_;
  double most_unmatched_ = 0;
};

}  // namespace opgraft::verify
