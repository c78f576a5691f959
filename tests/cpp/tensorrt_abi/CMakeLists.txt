# These need the kit alone, so they also run in a cross-compiled build.
opgraft_add_library(tensorrt_probes probes.cu)

opgraft_test(tensorrt_abi adapter_test.cpp fields_test.cpp handle_test.cpp roles_test.cpp)
add_dependencies(tensorrt_abi_tests tensorrt_probes role_ops opgraft_ops)

# NVIDIA's 8.5 plugin library links against these, but calls them only on a GPU.
function(tensorrt_placeholder name major)
  file(CONFIGURE OUTPUT ${name}.map CONTENT "lib${name}.so.${major} { local: *; };\n")
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(placeholder_${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_options(placeholder_${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
  set_target_properties(placeholder_${name} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .so.${major} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/placeholders)
  add_dependencies(tensorrt_registry_tests placeholder_${name})
endfunction()

opgraft_test(tensorrt_registry registry_test.cpp stock_plugins_test.cpp)
add_dependencies(tensorrt_registry_tests tensorrt_probes opgraft_ops)
tensorrt_placeholder(cublas 11)
tensorrt_placeholder(cublasLt 11)
tensorrt_placeholder(cudnn 8)

# One program for each SDK, since each compiles against its own headers.
set(TensorRT_ROOT "$ENV{TensorRT_ROOT}" CACHE STRING "TensorRT SDKs, each with an include folder, to check the ABI against")
if(NOT TensorRT_ROOT)
  opgraft_test(tensorrt_headers headers/absent_test.cpp)
  return()
endif()
find_package(CUDAToolkit REQUIRED)
set(number 0)
foreach(root IN LISTS TensorRT_ROOT)
  math(EXPR number "${number} + 1")
  opgraft_test(tensorrt_headers_${number} headers/host_test.cpp headers/plugin_test.cpp headers/client_test.cpp)
  target_include_directories(tensorrt_headers_${number}_tests SYSTEM PRIVATE ${root}/include ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_options(tensorrt_headers_${number}_tests PRIVATE -fno-access-control -Wno-deprecated-declarations)
  set_target_properties(tensorrt_headers_${number}_tests PROPERTIES UNITY_BUILD OFF)
  add_dependencies(tensorrt_headers_${number}_tests tensorrt_probes)
endforeach()
