# A libFuzzer program for each parser. .ci/fuzz runs them.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM fuzzer)
  add_executable(${fuzzer} ${source})
  target_link_libraries(${fuzzer} PRIVATE opgraft opgraft_internal opgraft_op fmt::fmt)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()

# These two fuzz the operators that are compiled into them.
file(GLOB_RECURSE operators CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/ops/*.cpp ${PROJECT_SOURCE_DIR}/ops/*.cu)
add_library(fuzzed_operators OBJECT)
opgraft_operator_sources(fuzzed_operators ${operators} ${PROJECT_SOURCE_DIR}/tests/cpp/op/sample_operators.cu)
target_link_libraries(fuzzed_operators PRIVATE opgraft_internal)
target_link_libraries(plugin_fields_fuzzer PRIVATE fuzzed_operators)
target_link_libraries(plugin_state_fuzzer PRIVATE fuzzed_operators)
