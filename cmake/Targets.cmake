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
target_compile_definitions(opgraft_internal INTERFACE
  OPGRAFT_WITH_CUDA=$<BOOL:${OPGRAFT_WITH_CUDA}> OPGRAFT_VERSION="${PROJECT_VERSION}")

# Code that runs once per command gains nothing from -O3, and a first build takes half as long without it.
function(opgraft_optimize target level)
  target_compile_options(${target} PRIVATE $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O${level}>)
endfunction()

# opgraft_module(FOLDER... [HOT] [LINK library...]): adds the folders' sources to libopgraft.
function(opgraft_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 module HOT "" LINK)
  opgraft_sources(sources ${folder} ${module_UNPARSED_ARGUMENTS})
  string(REPLACE / _ folder ${folder})
  add_library(opgraft_${folder} OBJECT ${sources})
  target_link_libraries(opgraft_${folder} PRIVATE opgraft_internal fmt::fmt ${module_LINK})
  target_compile_options(opgraft_${folder} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
  if(NOT module_HOT)
    opgraft_optimize(opgraft_${folder} 1)
  endif()
  target_link_libraries(opgraft PRIVATE opgraft_${folder})
endfunction()
