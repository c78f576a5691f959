# The built-in operators, declared as any user's library is.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
opgraft_add_library(opgraft_ops ${sources})

# No fused multiply-adds in NMS, so that every CPU and GPU computes the same scores and overlaps.
list(FILTER sources INCLUDE REGEX "ops/(detect|[a-z_]*nms)/[^/]*$")
set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS $<IF:$<COMPILE_LANGUAGE:CUDA>,--fmad=false,-ffp-contract=off>)
