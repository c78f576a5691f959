# Finding nvcc, and building with it.

# opgraft_find_nvcc(VARIABLE): the compiler that the user chose, else a toolkit's, else that of NVIDIA's wheels.
# Nothing is cached, so one that is installed later is found by the next configure.
function(opgraft_find_nvcc variable)
  if(CMAKE_CUDA_COMPILER)
    set(nvcc ${CMAKE_CUDA_COMPILER})
  elseif(NOT "$ENV{CUDACXX}" STREQUAL "")
    set(nvcc $ENV{CUDACXX})
  else()
    # In a wheel, this file is in site-packages/opgraft/lib/cmake/opgraft.
    file(GLOB wheels ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../../nvidia/cu*/bin
         $ENV{VIRTUAL_ENV}/lib/python3*/site-packages/nvidia/cu*/bin)
    list(TRANSFORM wheels REPLACE "/opgraft/lib/cmake/opgraft/../../../../" /)
    set(nvcc nvcc-NOTFOUND)
    find_program(nvcc nvcc NO_CACHE PATHS $ENV{CUDA_HOME}/bin $ENV{CUDA_PATH}/bin /usr/local/cuda/bin ${wheels})
  endif()
  set(${variable} ${nvcc} PARENT_SCOPE)
endfunction()

# opgraft_nvcc_release(VARIABLE NVCC): such as 13.0.
function(opgraft_nvcc_release variable nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" release "${banner}")
  set(${variable} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()

# opgraft_enable_cuda(NVCC): a macro, since a language must be enabled at file scope.
macro(opgraft_enable_cuda nvcc)
  if(NOT CMAKE_CUDA_COMPILER AND "${nvcc}" STREQUAL "$ENV{CUDACXX}")
    unset(CMAKE_CUDA_COMPILER CACHE)  # CMake reads the variable itself, with any options in it.
  elseif(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER "${nvcc}" CACHE FILEPATH "CUDA compiler" FORCE)
  endif()

  # NVIDIA's wheels keep their libraries where nvcc does not look, and have no libcudart.so, which CMake looks for.
  if("${nvcc}" MATCHES "^(.*/nvidia/cu([0-9]+))/bin/nvcc$")
    set(CUDAToolkit_ROOT "${CMAKE_MATCH_1}")
    set(CUDA_CUDART "${CUDAToolkit_ROOT}/lib/libcudart.so.${CMAKE_MATCH_2}" CACHE FILEPATH "The CUDA runtime")
    set(CUDA_cudart_static_LIBRARY "${CUDAToolkit_ROOT}/lib/libcudart_static.a" CACHE FILEPATH "The CUDA runtime")
    set(ENV{LIBRARY_PATH} "${CUDAToolkit_ROOT}/lib:$ENV{LIBRARY_PATH}")
    link_directories("${CUDAToolkit_ROOT}/lib")
  endif()

  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    # Machine code for Turing, Ampere and Ada, Hopper and Blackwell. Any other chip compiles Hopper's PTX as it loads.
    set(opgraft_architectures 75-real 80-real 90)
    opgraft_nvcc_release(opgraft_release "${nvcc}")
    if(NOT "$ENV{CUDAARCHS}" STREQUAL "")
      set(opgraft_architectures $ENV{CUDAARCHS})
    elseif(opgraft_release VERSION_GREATER_EQUAL 12.8)
      list(APPEND opgraft_architectures 100-real 120-real)
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${opgraft_architectures} CACHE STRING "GPU architectures to build for")
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
endmacro()
