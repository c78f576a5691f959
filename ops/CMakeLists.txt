# The built-in operators, declared as any user's library is.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu)

# These decide by comparing or rounding what they compute: which box survives, which pixel is nearest. Without fused
# multiply-adds, every CPU and GPU decides alike. A source that is moved fails here, and so cannot lose the flag.
set(exactly_rounded
  batched_nms/batched_nms.cpp batched_nms/mmdeploy_nms.cpp detect/attributes.cpp detect/detect.cpp
  efficient_nms/efficient_nms.cpp efficient_nms/efficient_nms_onnx.cu nms/cpu.cpp nms/cuda.cu nms/suppress_boxes.cu
  sampling/pool_rois.cu sampling/resize_axis.cu sampling/sample_grid.cu)
list(REMOVE_ITEM sources ${exactly_rounded})

# They are a target of their own, as sources with their own flags would each be compiled apart.
add_library(opgraft_exact_ops OBJECT)
opgraft_operator_sources(opgraft_exact_ops ${exactly_rounded})
target_link_libraries(opgraft_exact_ops PRIVATE opgraft::kit)
target_compile_options(opgraft_exact_ops PRIVATE
  "$<IF:$<COMPILE_LANGUAGE:CUDA>,--fmad=false;-Xcompiler=-ffp-contract=off,-ffp-contract=off>")
set_target_properties(opgraft_exact_ops PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

opgraft_add_library(opgraft_ops ${sources})
target_sources(opgraft_ops PRIVATE $<TARGET_OBJECTS:opgraft_exact_ops>)
