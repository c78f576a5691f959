# The samples are a library of their own, so that the Python tests can load them beside the built-in operators.
opgraft_add_library(sample_ops sample_operators.cu)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
opgraft_test(op ${sources})
add_dependencies(op_tests sample_ops opgraft_ops)
