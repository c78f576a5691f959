// Sizes above which input is refused before anything is allocated for it. Each is well above real use.
#pragma once

#include <cstdint>

namespace opgraft::limits {

inline constexpr std::int64_t text_file_bytes = std::int64_t{16} << 20;
inline constexpr std::int64_t darknet_layers = 10'000;
/// In one layer's kernel, or in its output for one picture.
inline constexpr std::int64_t darknet_layer_values = std::int64_t{1} << 30;
inline constexpr std::int64_t image_pixels = 128'000'000;
inline constexpr std::int64_t image_file_bytes = std::int64_t{512} << 20;
/// What a decoder holds beside the picture.
inline constexpr std::int64_t image_work_bytes = std::int64_t{400} << 20;
inline constexpr std::int64_t npy_file_bytes = std::int64_t{8} << 30;
inline constexpr std::int64_t graph_nesting = 24;
/// Once every call in a function has been expanded too.
inline constexpr std::int64_t function_calls = 1'000'000;
inline constexpr std::int64_t pattern_nodes = 1'000;
inline constexpr std::int64_t tensor_bytes = std::int64_t{64} << 30;
inline constexpr std::int64_t request_bytes = std::int64_t{256} << 20;
inline constexpr std::int64_t network_side = 16'384;
/// Of a detector's input, with its whole batch.
inline constexpr std::int64_t network_input_elements = std::int64_t{1} << 28;
inline constexpr std::int64_t detector_boxes = 20'000'000;
inline constexpr std::int64_t detector_classes = 100'000;
inline constexpr std::int64_t detections = 1'000'000;

/// All the tensors and the workspace of one enqueue in `opgraft check`.
inline constexpr std::int64_t check_run_bytes = std::int64_t{4} << 30;

}  // namespace opgraft::limits
