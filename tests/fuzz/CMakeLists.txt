# A libFuzzer program for each parser. .ci/fuzz runs them.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM fuzzer)
  add_executable(${fuzzer} ${source})
  target_link_libraries(${fuzzer} PRIVATE opgraft opgraft_internal opgraft_op fmt::fmt)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()

# These two fuzz the operators that are linked into them.
foreach(fuzzer plugin_fields_fuzzer plugin_state_fuzzer)
  target_sources(${fuzzer} PRIVATE
    $<TARGET_OBJECTS:opgraft_ops> $<TARGET_OBJECTS:opgraft_exact_ops> $<TARGET_OBJECTS:sample_ops>)
endforeach()
