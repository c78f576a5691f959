# opgraft_add_library(NAME SOURCE...)
#
# Builds the operators that the sources declare into libNAME.so, which TensorRT, ONNX Runtime and PyTorch can load.
# Without nvcc, or with -DOPGRAFT_CUDA=OFF, .cu sources are compiled as C++ and the library has CPU kernels only.
# OPGRAFT_WITH_CUDA tells a project which it is; its sources see OPGRAFT_CUDA defined or not.

if(NOT DEFINED OPGRAFT_WITH_CUDA)
  option(OPGRAFT_CUDA "Build the CUDA kernels when nvcc is found" ON)
  include(${CMAKE_CURRENT_LIST_DIR}/OpgraftCuda.cmake)
  set(OPGRAFT_WITH_CUDA OFF)
  if(OPGRAFT_CUDA)
    opgraft_find_nvcc(opgraft_nvcc)
    if(opgraft_nvcc)
      opgraft_enable_cuda("${opgraft_nvcc}")
      set(OPGRAFT_WITH_CUDA ON)
    endif()
  endif()
endif()

# opgraft_operator_sources(TARGET SOURCE...): adds sources that include <opgraft/op.hpp> to any target.
function(opgraft_operator_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  target_compile_features(${target} PRIVATE cxx_std_20)
  if(OPGRAFT_WITH_CUDA)
    set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY Static)
    if(CMAKE_VERSION VERSION_LESS 3.25.2)  # It does not know that nvcc has C++20.
      set_property(TARGET ${target} PROPERTY CUDA_STANDARD)
      target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
    else()
      set_target_properties(${target} PROPERTIES CUDA_STANDARD 20)
    endif()
    target_compile_definitions(${target} PRIVATE OPGRAFT_CUDA=1)
    # Host-only code or the host's `this` in a device lambda would otherwise compile, and then fault on the GPU.
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda --expt-relaxed-constexpr --diag-error=20011,20014,20178>)
    # Each architecture is a compilation of its own.
    target_compile_options(${target} PRIVATE $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CUDA>>:--threads=4>)
    target_link_libraries(${target} PRIVATE CUDA::cudart_static)
  else()
    set(cuda_sources ${ARGN})
    list(FILTER cuda_sources INCLUDE REGEX "\\.cu$")
    set_source_files_properties(${cuda_sources} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CXX)
    get_target_property(joined ${target} UNITY_BUILD)
    if(joined AND ARGC GREATER 2)
      return()  # A source with flags of its own would be compiled apart.
    endif()
    # `opgraft check` tells a GPU kernel that was never written from one that a condition may hide in this build.
    foreach(source IN LISTS ARGN)
      cmake_path(ABSOLUTE_PATH source)
      if(EXISTS ${source})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
        file(STRINGS ${source} directives REGEX "^[ \t]*#[ \t]*(if|include)")
        list(FILTER directives EXCLUDE REGEX "include[ \t]*<(opgraft/.*|[a-z_]+)>")
        if(NOT directives)
          set_property(SOURCE ${source} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_DEFINITIONS OPGRAFT_UNCONDITIONAL_SOURCE)
        endif()
      endif()
    endforeach()
    # Since CMake 3.20 a project's policies add -x c++ themselves; saying it again is harmless.
    set_source_files_properties(${cuda_sources} TARGET_DIRECTORY ${target} PROPERTIES COMPILE_OPTIONS -xc++)
  endif()
endfunction()

function(opgraft_add_library name)
  if(NOT ARGN)
    message(FATAL_ERROR "opgraft_add_library(${name}) needs at least one source")
  endif()
  if(OPGRAFT_CUDA AND NOT OPGRAFT_WITH_CUDA AND NOT PROJECT_NAME STREQUAL opgraft)
    message(WARNING "There is no nvcc, so ${name} has CPU kernels only and TensorRT cannot run it. Install the CUDA "
                    "toolkit, or `pip install 'cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]==13.0.*'`, and configure again.")
  endif()
  add_library(${name} SHARED)
  opgraft_operator_sources(${name} ${ARGN})
  # Nothing refers to the hosts' entry points, so the linker must be told to take them.
  target_link_libraries(${name} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,opgraft::kit>)

  # Only those are exported: two libraries in a process then share no code, whatever kits they were built with.
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${name}_exports.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT
    "{ global: opgraft_*; RegisterCustomOps; getCreators; getPluginCreators; setLoggerFinder; local: *; };\n")
  # nodelete: TensorRT's registry and ONNX Runtime's schemas point into the library for the rest of the process.
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}" LINKER:-Bsymbolic LINKER:-z,nodelete)
  set_target_properties(${name} PROPERTIES
    LINK_DEPENDS ${exports} CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()
