// The photos that a model is calibrated on, as its own pre-processing prepares them.
#pragma once

#include "opgraft/quantize.hpp"
#include "opgraft/session.hpp"

namespace opgraft::quantization {

/// The files to calibrate on: each can be read, no two hold the same picture, and there are enough.
std::vector<std::filesystem::path> choose_photos(std::span<const std::filesystem::path> paths,
                                                 const ConvertOptions& options);

/// Runs parts of one detector on all the photos, a given number of times.
class PhotoRuns {
 public:
  PhotoRuns(std::vector<std::filesystem::path> photos, std::size_t passes, QuantizeOptions options);

  /// Gives `observe` these tensors of `model` for each batch.
  void pass(Model model, const Strings& tensors, const std::function<void(const Tensors&)>& observe);

 private:
  std::vector<std::filesystem::path> photos_;
  QuantizeOptions options_;
  std::size_t total_;
  std::size_t done_ = 0;
};

}  // namespace opgraft::quantization
