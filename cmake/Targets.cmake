# How this project's own targets are declared.

# opgraft_sources(VARIABLE FOLDER...): every source below the folders; CUDA ones only when nvcc was found.
function(opgraft_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  if(OPGRAFT_WITH_CUDA)
    list(TRANSFORM ARGN APPEND /*.cu OUTPUT_VARIABLE cuda_patterns)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns} ${cuda_patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# The public headers, and the internal ones by their path below src/.
add_library(opgraft_internal INTERFACE)
target_include_directories(opgraft_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(opgraft_internal INTERFACE OPGRAFT_VERSION="${PROJECT_VERSION}")

# Code that runs once per command gains nothing from -O3, and a first build takes half as long without it.
function(opgraft_optimize target level)
  target_compile_options(${target} PRIVATE $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O${level}>)
endfunction()

# Parsing the usual headers is a quarter of a first build, so they are precompiled: once for libopgraft's modules at -O1,
# and once for programs at -O0. A compiler cache does better without, and other builds show any missing #include.
if(OPGRAFT_BUILD_TOOLS AND CMAKE_BUILD_TYPE STREQUAL Release AND CMAKE_CXX_COMPILER_ID STREQUAL GNU
   AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  foreach(kind module program)
    add_library(opgraft_${kind}_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
    target_link_libraries(opgraft_${kind}_headers PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
    target_precompile_headers(opgraft_${kind}_headers PRIVATE
      <algorithm> <chrono> <cmath> <deque> <filesystem> <functional> <map> <memory> <mutex> <numeric> <optional> <ranges>
      <set> <span> <sstream> <thread> <unordered_map> <unordered_set> <variant> <fmt/format.h> <fmt/ranges.h>)
  endforeach()
  opgraft_optimize(opgraft_module_headers 1)
  target_compile_options(opgraft_module_headers PRIVATE -fno-semantic-interposition)
  opgraft_optimize(opgraft_program_headers 0)
  target_compile_options(opgraft_program_headers PRIVATE -fPIE)
endif()

# opgraft_reuse_headers(TARGET module|program)
function(opgraft_reuse_headers target kind)
  if(TARGET opgraft_${kind}_headers)
    target_precompile_headers(${target} REUSE_FROM opgraft_${kind}_headers)
  endif()
endfunction()

# opgraft_module(FOLDER... [HOT|COLD] [LINK library...]): adds the folders' sources to libopgraft.
function(opgraft_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 module "HOT;COLD" "" LINK)
  opgraft_sources(sources ${folder} ${module_UNPARSED_ARGUMENTS})
  string(REPLACE / _ folder ${folder})
  add_library(opgraft_${folder} OBJECT ${sources})
  target_link_libraries(opgraft_${folder} PRIVATE opgraft_internal fmt::fmt ${module_LINK})
  target_compile_options(opgraft_${folder} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
  if(module_COLD)
    opgraft_optimize(opgraft_${folder} 0)
  elseif(NOT module_HOT)
    opgraft_optimize(opgraft_${folder} 1)
    opgraft_reuse_headers(opgraft_${folder} module)
  endif()
  set_property(TARGET opgraft APPEND PROPERTY MODULE_OBJECTS $<TARGET_OBJECTS:opgraft_${folder}>)
  target_link_libraries(opgraft PRIVATE opgraft_${folder})
endfunction()
