# The built-in operators, declared as any user's library is.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
opgraft_add_library(opgraft_ops ${sources})

# These decide by comparing or rounding what they compute: which box survives, which pixel is nearest. Without fused
# multiply-adds, every CPU and GPU decides alike. A source that is moved fails here, and so cannot lose the flag.
set(exactly_rounded
  batched_nms/batched_nms.cpp batched_nms/mmdeploy_nms.cpp detect/attributes.cpp detect/detect.cpp
  efficient_nms/efficient_nms.cpp efficient_nms/efficient_nms_onnx.cu nms/cpu.cpp nms/cuda.cu nms/suppress_boxes.cu
  sampling/pool_rois.cu sampling/resize_axis.cu sampling/sample_grid.cu)
target_sources(opgraft_ops PRIVATE ${exactly_rounded})
set_property(SOURCE ${exactly_rounded} APPEND PROPERTY COMPILE_OPTIONS
  "$<IF:$<COMPILE_LANGUAGE:CUDA>,--fmad=false;-Xcompiler=-ffp-contract=off,-ffp-contract=off>")
