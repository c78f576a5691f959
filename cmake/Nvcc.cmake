# Chooses this project's CUDA compiler, and fetches one where the machine has none that suits it.
include(OpgraftCuda)

# The newest CUDA that NVIDIA's driver supports, such as 12; empty without a driver.
function(opgraft_driver_major variable)
  execute_process(COMMAND ${Python_EXECUTABLE} -c [[
import ctypes
version = ctypes.c_int()
if ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version)) == 0: print(version.value // 1000)
]] OUTPUT_VARIABLE major OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${variable} "${major}" PARENT_SCOPE)
endfunction()

function(opgraft_choose_nvcc variable)
  set(release ${OPGRAFT_FETCH_NVCC})
  if(CMAKE_CUDA_COMPILER OR NOT release)
    opgraft_find_nvcc(nvcc)
    set(${variable} ${nvcc} PARENT_SCOPE)
    if(CMAKE_CUDA_COMPILER OR NOT "$ENV{CUDACXX}" STREQUAL "")
      return()
    endif()

    # C++20 takes CUDA 12, and kernels run on any driver of their own major or a later one.
    opgraft_driver_major(driver)
    if(nvcc)
      opgraft_nvcc_release(found ${nvcc})
      string(REGEX MATCH "^[0-9]+" found "${found}")
      if(found GREATER_EQUAL 12 AND NOT found GREATER driver)
        return()
      endif()
    elseif(NOT driver AND NOT SKBUILD)  # pip hides warnings, and often builds an image for another machine.
      return()
    endif()
    if(driver AND driver LESS 12)
      message(FATAL_ERROR "NVIDIA's driver here supports only CUDA ${driver}, and opgraft's GPU kernels need 12. Update "
                          "the driver (the package cuda-drivers), or set OPGRAFT_CUDA=OFF for CPU kernels only.")
    elseif(driver EQUAL 12)
      set(release 12.9)
    else()
      set(release 13.0)
    endif()
  endif()

  opgraft_provision(nvcc-${release})
  file(GLOB nvcc ${OPGRAFT_DEPS_DIR}/nvcc-${release}/bin/nvcc ${OPGRAFT_DEPS_DIR}/nvcc-${release}/nvidia/cu*/bin/nvcc)
  set(${variable} ${nvcc} PARENT_SCOPE)
endfunction()

set(OPGRAFT_WITH_CUDA OFF)
if(OPGRAFT_CUDA)
  opgraft_choose_nvcc(nvcc)
  if(nvcc)
    opgraft_enable_cuda(${nvcc})
    set(OPGRAFT_WITH_CUDA ON)
  else()
    message(WARNING "There is neither nvcc nor NVIDIA's driver, so this build has CPU kernels only. For GPU kernels, "
                    "install either and configure again, or set OPGRAFT_FETCH_NVCC=13.0.")
  endif()
endif()
