cmake_minimum_required(VERSION 3.24)
project(nearest_zoom LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(opgraft REQUIRED)
opgraft_add_library(nearest_zoom nearest_zoom.cu)

enable_testing()
add_test(NAME check COMMAND opgraft::cli check $<TARGET_FILE:nearest_zoom>)
