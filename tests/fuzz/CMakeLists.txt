# A libFuzzer program for each parser. .ci/fuzz runs them.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM fuzzer)
  add_executable(${fuzzer} ${source})
  target_link_libraries(${fuzzer} PRIVATE opgraft opgraft_internal opgraft_op opgraft_abi fmt::fmt)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
