# find_package(opgraft) gives opgraft_add_library() for operators, opgraft::opgraft for the C++ API, and opgraft::cli.
if(CMAKE_VERSION VERSION_LESS 3.24)
  set(opgraft_FOUND FALSE)
  set(opgraft_NOT_FOUND_MESSAGE "opgraft needs CMake 3.24 or newer; `pip install cmake` gives one")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/opgraftTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/OpgraftAddLibrary.cmake)
