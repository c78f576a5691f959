# Provisions the dependencies into the build tree. None is the system's, so that an installation is self-contained.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

set(OPGRAFT_DEPS_DIR ${PROJECT_BINARY_DIR}/deps CACHE PATH "Where dependencies are provisioned")
list(APPEND CMAKE_PREFIX_PATH ${OPGRAFT_DEPS_DIR})
set(OPGRAFT_PRIVATE_LIB_DIR ${PROJECT_BINARY_DIR}/lib/opgraft)

# opgraft_provision(NAME...): those named in one call are fetched side by side.
function(opgraft_provision)
  execute_process(
    COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/provision.py ${OPGRAFT_DEPS_DIR} ${ARGN}
            --cmake=${CMAKE_COMMAND} "--cmake-option=-G${CMAKE_GENERATOR}"
            --cmake-option=-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
            --cmake-option=-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Copies provisioned shared libraries, under their sonames, into the private folder that the RPATHs name.
function(opgraft_bundle)
  file(MAKE_DIRECTORY ${OPGRAFT_PRIVATE_LIB_DIR})
  foreach(name IN LISTS ARGN)
    file(GLOB files RELATIVE ${OPGRAFT_DEPS_DIR}/lib ${OPGRAFT_DEPS_DIR}/lib/lib${name}.so.*)
    if(files)
      list(GET files 0 soname)
      file(COPY_FILE ${OPGRAFT_DEPS_DIR}/lib/${soname} ${OPGRAFT_PRIVATE_LIB_DIR}/${soname} ONLY_IF_DIFFERENT)
    endif()
  endforeach()
endfunction()

# opgraft_provide(NAME INCLUDE_FOLDER FILE...): the target provided::NAME.
function(opgraft_provide name folder)
  list(TRANSFORM ARGN PREPEND ${OPGRAFT_DEPS_DIR}/lib/ OUTPUT_VARIABLE files)
  add_library(provided::${name} INTERFACE IMPORTED)
  target_include_directories(provided::${name} INTERFACE ${OPGRAFT_DEPS_DIR}/${folder})
  target_link_libraries(provided::${name} INTERFACE ${files})
endfunction()

if(OPGRAFT_BUILD_TOOLS)
  opgraft_provision(protobuf onnx cli11 codecs fmt font httplib indicators json onnxruntime webp wuffs yaml)
  foreach(package CLI11 fmt indicators nlohmann_json)
    find_package(${package} CONFIG REQUIRED PATHS ${OPGRAFT_DEPS_DIR} NO_DEFAULT_PATH)
  endforeach()
  opgraft_provide(codecs include/codecs libjpgt.so.8 libpng16.so.16 libtiff.so.6)
  opgraft_provide(font include libfribidi.so.0)
  opgraft_provide(httplib include)
  opgraft_provide(onnx include libonnx.a libonnx_proto.a libprotobuf-lite.so)
  target_compile_definitions(provided::onnx INTERFACE ONNX_NAMESPACE=opgraft_onnx ONNX_ML=1 ONNX_USE_LITE_PROTO=1)
  opgraft_provide(webp include libwebp.so libwebpdemux.so)
  opgraft_provide(wuffs include)
  opgraft_provide(yaml include libyaml.so)
  opgraft_provide(zlib include/codecs libz.so.1)
  opgraft_bundle(deflate fmt fribidi jpgt Lerc lzma png16 protobuf-lite sharpyuv tiff webp webpdemux yaml-0 z zstd)
else()
  opgraft_provision(onnxruntime)
endif()

# ONNX Runtime is loaded at run time, so only its C header is needed.
add_library(onnxruntime_headers INTERFACE IMPORTED)
target_include_directories(onnxruntime_headers INTERFACE ${OPGRAFT_DEPS_DIR}/include/onnxruntime/core/session)

if(OPGRAFT_BUILD_TESTS)
  find_package(GTest 1.12 CONFIG QUIET)
  if(NOT GTest_FOUND)
    opgraft_provision(gtest)
    find_package(GTest 1.12 CONFIG REQUIRED)
  endif()
  opgraft_bundle(gtest gtest_main)
endif()
