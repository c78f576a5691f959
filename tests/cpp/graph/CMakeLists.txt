if(NOT OPGRAFT_BUILD_TOOLS)
  return()
endif()

opgraft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
opgraft_test(graph ${sources})
# The tests have a copy of ONNX of their own, as the judge of what opgraft writes.
target_link_libraries(graph_tests PRIVATE provided::onnx)
add_dependencies(graph_tests opgraft_ops sample_ops)
