file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opgraft_test(standard_ops ${sources} ../op/harness.cpp)
target_link_libraries(standard_ops_tests PRIVATE $<$<BOOL:${OPGRAFT_WITH_CUDA}>:CUDA::cudart_static>)
add_dependencies(standard_ops_tests sample_ops opgraft_ops)
