// What is appended to a network that was cut at its heads.
#pragma once

#include "vision/convert/network.hpp"
#include "vision/convert/settings.hpp"
#include "vision/convert/tail_builder.hpp"

namespace opgraft::conversion {

/// Gives the model the outputs of the form that the settings choose.
DetectorOutputs append_form(TailBuilder& graph, const Network& network, const Settings& settings);

/// Every box of a network, in float32.
struct Decoded {
  std::string boxes;   ///< [B,count,4]: corners, in input pixels.
  std::string scores;  ///< [B,count,C].
  std::int64_t count = 0;
};

/// Decodes in standard ONNX operators.
Decoded append_decode(TailBuilder& graph, const Network& network);

/// The output names that clients of each operator know.
DetectorOutputs output_names(OutputStyle style);
/// Those that append_form() gives.
DetectorOutputs output_names(const Settings& settings);

DetectorOutputs append_detect(TailBuilder& graph, const Network& network, const Settings& settings);
DetectorOutputs append_stock_nms(TailBuilder& graph, const Network& network, const Settings& settings);
DetectorOutputs append_onnx_nms(TailBuilder& graph, const Network& network, const Settings& settings);

/// Declares the four outputs of `count` detections per image. `values` names what computes each.
void declare_outputs(TailBuilder& graph, const DetectorOutputs& values, const DetectorOutputs& names, int count,
                     DataType class_type);

/// For operators that know only one threshold and take every passing class.
struct Candidates {
  std::string scores;  ///< [B,N,C], with -1 wherever the settings rule a class out.
  float threshold = 0;
};
Candidates select_candidates(TailBuilder& graph, const std::string& scores, int classes, const Settings& settings);

}  // namespace opgraft::conversion
