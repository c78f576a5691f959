# A user's project, which .ci/install builds against each kind of installation.
cmake_minimum_required(VERSION 3.26)
project(consumer LANGUAGES CXX)

find_package(opgraft REQUIRED)
add_executable(count_objects count_objects.cpp)
target_link_libraries(count_objects PRIVATE opgraft::opgraft)
