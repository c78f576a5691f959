# The examples that are built with the tests. The others are projects of their own, which the tests build as a user would.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(build_and_infer myselu/build_and_infer.cpp)
target_link_libraries(build_and_infer PRIVATE opgraft::opgraft)

add_executable(collapse collapse/collapse.cpp)
target_link_libraries(collapse PRIVATE opgraft::opgraft)
