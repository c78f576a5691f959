set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

# opgraft_bench(NAME SOURCE...): the program NAME_bench.
function(opgraft_bench name)
  add_executable(${name}_bench ${ARGN})
  target_link_libraries(${name}_bench PRIVATE opgraft opgraft_internal fmt::fmt nlohmann_json::nlohmann_json)
  opgraft_optimize(${name}_bench 1)
endfunction()

opgraft_bench(pipeline pipeline.cpp)
opgraft_bench(photos photos.cpp)
opgraft_bench(video video.cpp)
add_library(bench_bridge MODULE common/bridge.cpp)
set_target_properties(bench_bridge PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(bench_bridge PRIVATE opgraft opgraft_op opgraft_internal fmt::fmt nlohmann_json::nlohmann_json)
opgraft_optimize(bench_bridge 0)
opgraft_bench(edits edits.cpp)
opgraft_bench(lowering lowering/worker.cpp)
