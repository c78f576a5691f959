# The samples are a library of their own, so that other tests can load them beside the built-in operators.
opgraft_add_library(sample_ops sample_operators.cu)
opgraft_add_library(role_ops role_operators.cu)
opgraft_add_library(shadowing_ops shadowing_operators.cu)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opgraft_test(op ${sources})
target_link_libraries(op_tests PRIVATE $<$<BOOL:${OPGRAFT_WITH_CUDA}>:CUDA::cudart_static>)
add_dependencies(op_tests sample_ops role_ops opgraft_ops)
