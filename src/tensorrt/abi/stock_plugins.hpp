// The names that NVIDIA's own plugins hold in the empty namespace. This is a table rather than a look-up in the
// registry because Triton loads users' libraries before the stock ones.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "tensorrt/abi/version.hpp"

namespace opgraft::trt {

inline bool is_stock_plugin(Major major, std::string_view name) {
  const auto among = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  // clang-format off
  const bool always = among({
      "CropAndResizeDynamic", "CustomEmbLayerNormPluginDynamic", "CustomFCPluginDynamic",
      "CustomQKVToContextPluginDynamic", "CustomSkipLayerNormPluginDynamic", "DecodeBbox3DPlugin", "DetectionLayer_TRT",
      "DisentangledAttention_TRT", "EfficientNMS_Explicit_TF_TRT", "EfficientNMS_Implicit_TF_TRT", "EfficientNMS_TRT",
      "FlattenConcat_TRT", "GenerateDetection_TRT", "GridAnchorRect_TRT", "GridAnchor_TRT", "GroupNormalizationPlugin",
      "InstanceNormalization_TRT", "ModulatedDeformConv2d", "MultilevelCropAndResize_TRT", "MultilevelProposeROI_TRT",
      "MultiscaleDeformableAttnPlugin_TRT", "PillarScatterPlugin", "PriorBox_TRT", "ProposalLayer_TRT",
      "PyramidROIAlign_TRT", "ROIAlign_TRT", "RPROI_TRT", "Region_TRT", "Reorg_TRT", "ResizeNearest_TRT", "ScatterND",
      "VoxelGeneratorPlugin"});
  const bool only_in_8 = among({
      "DLRM_BOTTOM_MLP_TRT", "GroupNorm", "LayerNorm", "RNNTEncoderPlugin", "RnRes2Br1Br2c_TRT", "RnRes2Br2bBr2c_TRT",
      "RnRes2FullFusion_TRT", "SeqLen2Spatial", "SingleStepLSTMPlugin", "SmallTileGEMM_TRT", "SplitGeLU", "fMHA_V2",
      "fMHCA"});
  const bool until_10 = among({
      "BatchTilePlugin_TRT", "BatchedNMSDynamic_TRT", "BatchedNMS_TRT", "Clip_TRT", "CoordConvAC", "CropAndResize",
      "CustomGeluPluginDynamic", "EfficientNMS_ONNX_TRT", "LReLU_TRT", "NMSDynamic_TRT", "NMS_TRT", "Normalize_TRT",
      "Proposal", "ProposalDynamic", "SpecialSlice_TRT", "Split"});
  // clang-format on
  if (always) return true;
  if (major == Major::v8) return only_in_8 || until_10;
  return name == "ScatterElements" || (major == Major::v10 ? until_10 : name == "TopkLastDim");
}

}  // namespace opgraft::trt
