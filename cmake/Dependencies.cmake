# Uses what is installed, and provisions the rest into the build tree.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

set(OPGRAFT_DEPS_DIR ${PROJECT_BINARY_DIR}/deps CACHE PATH "Where missing dependencies are provisioned")
list(APPEND CMAKE_PREFIX_PATH ${OPGRAFT_DEPS_DIR})
set(OPGRAFT_PRIVATE_LIB_DIR ${PROJECT_BINARY_DIR}/lib/opgraft)

function(opgraft_provision dependency)
  execute_process(
    COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/provision.py ${OPGRAFT_DEPS_DIR} ${dependency} ${ARGN}
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# opgraft_require(DEPENDENCY <find_package arguments>)
macro(opgraft_require dependency package)
  find_package(${package} ${ARGN} QUIET)
  if(NOT ${package}_FOUND)
    opgraft_provision(${dependency})
    find_package(${package} ${ARGN} REQUIRED)
  endif()
endmacro()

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

# opgraft_provide(DEPENDENCY FILE...): the target provided::DEPENDENCY, which never is the system's.
function(opgraft_provide dependency)
  opgraft_provision(${dependency})
  list(TRANSFORM ARGN PREPEND ${OPGRAFT_DEPS_DIR}/lib/ OUTPUT_VARIABLE files)
  add_library(provided::${dependency} INTERFACE IMPORTED)
  target_include_directories(provided::${dependency} INTERFACE ${OPGRAFT_DEPS_DIR}/include)
  target_link_libraries(provided::${dependency} INTERFACE ${files})
endfunction()

# ONNX Runtime is loaded at run time, so only its C header is needed.
opgraft_provision(onnxruntime)
add_library(onnxruntime_headers INTERFACE IMPORTED)
target_include_directories(onnxruntime_headers INTERFACE ${OPGRAFT_DEPS_DIR}/include/onnxruntime/core/session)

if(OPGRAFT_BUILD_TOOLS)
  opgraft_require(fmt fmt 10 CONFIG)
  opgraft_require(cli11 CLI11 2.7 CONFIG)
  opgraft_require(indicators indicators CONFIG)
  opgraft_require(json nlohmann_json 3.11 CONFIG)
  opgraft_require(jpeg JPEG)
  opgraft_require(png PNG 1.6)
  opgraft_provide(font libfribidi.so.0)
  opgraft_provide(tiff libtiff.so.6)
  opgraft_provide(webp libwebp.so libwebpdemux.so)
  opgraft_provide(wuffs)
  opgraft_provide(yaml libyaml.so)

  find_package(ZLIB REQUIRED)

  # Never the system's: distributions build it as a library, with other limits.
  opgraft_provision(httplib)
  add_library(httplib_header INTERFACE IMPORTED)
  target_include_directories(httplib_header INTERFACE ${OPGRAFT_DEPS_DIR}/include)

  # These two are never the system's: ONNX needs its private namespace, and a protobuf without Abseil.
  opgraft_provision(protobuf)
  opgraft_provision(onnx --cmake=${CMAKE_COMMAND} "--cmake-option=-G${CMAKE_GENERATOR}"
                    --cmake-option=-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
                    --cmake-option=-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
  add_library(protobuf::libprotobuf-lite SHARED IMPORTED)
  set_target_properties(protobuf::libprotobuf-lite PROPERTIES
    IMPORTED_LOCATION ${OPGRAFT_DEPS_DIR}/lib/libprotobuf-lite.so
    INTERFACE_INCLUDE_DIRECTORIES ${OPGRAFT_DEPS_DIR}/include)
  find_package(ONNX CONFIG REQUIRED PATHS ${OPGRAFT_DEPS_DIR} NO_DEFAULT_PATH)

  opgraft_bundle(deflate fmt fribidi jpeg jpgt Lerc lzma png16 protobuf-lite sharpyuv tiff webp webpdemux yaml-0 z zstd)
endif()

if(OPGRAFT_BUILD_TESTS)
  opgraft_require(gtest GTest 1.12 CONFIG)
  opgraft_bundle(gtest gtest_main)
endif()
