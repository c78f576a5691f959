# The built-in operators, declared as any user's library is.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu)

# These decide by comparing or rounding what they compute: which box survives, which pixel is nearest. Without fused
# multiply-adds, every CPU and GPU decides alike.
file(GLOB_RECURSE detection CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} detection/*.cpp detection/*.cu)
set(exactly_rounded ${detection}
  compat/mmdeploy_nms.cpp compat/rotated_nms.cpp compat/ssd_nms.cu sampling/pyramid.cu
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
