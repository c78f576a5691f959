// INT8 for detectors, as QuantizeLinear and DequantizeLinear nodes. None of this needs TensorRT or a GPU.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>

#include "opgraft/convert.hpp"

namespace opgraft {

/// How quantize() reads its model and runs it.
struct QuantizeOptions {
  /// The model is converted first, with these. Their `on_note` is also told what was quantised.
  ConvertOptions convert;
  /// Threads that ONNX Runtime gives one run; 0 is one per core.
  int threads = 0;
  /// Called on this thread after each run of the network. An exception cancels the work.
  std::function<void(std::size_t done, std::size_t total)> progress;
};

/// Converts a detector and makes its convolutions INT8, but for its heads and the few that would lose most.
/// `photos` are image files, or folders of them, like those that it will see. Fewer than 16 different ones, or one that
/// cannot be read, is an Error.
[[nodiscard]] Model quantize(const std::filesystem::path& model, std::span<const std::filesystem::path> photos,
                             const QuantizeOptions& options = {});

/// The same for an ONNX model that is already in memory.
[[nodiscard]] Model quantize(Model model, std::span<const std::filesystem::path> photos,
                             const QuantizeOptions& options = {});

}  // namespace opgraft
