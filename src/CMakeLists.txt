# The kit: what every operator library carries. It needs nothing but the C and C++ runtimes.
opgraft_sources(op_sources kit/op)
opgraft_sources(host_sources kit/hosts)
add_library(opgraft_op STATIC ${op_sources})
add_library(opgraft_kit STATIC ${host_sources} $<TARGET_OBJECTS:opgraft_op>)
add_library(opgraft::kit ALIAS opgraft_kit)
foreach(target opgraft_op opgraft_kit)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(${target} PRIVATE $<BUILD_LOCAL_INTERFACE:opgraft_internal> ${CMAKE_DL_LIBS})
  opgraft_optimize(${target} 2)
endforeach()
target_link_libraries(opgraft_kit PRIVATE $<BUILD_LOCAL_INTERFACE:onnxruntime_headers>)
target_include_directories(opgraft_kit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(opgraft_kit PUBLIC cxx_std_20)

if(NOT OPGRAFT_BUILD_TOOLS)
  return()
endif()

# libopgraft: the public C++ API.
add_library(opgraft SHARED)
add_library(opgraft::opgraft ALIAS opgraft)
target_include_directories(opgraft PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(opgraft PUBLIC cxx_std_20)
target_link_libraries(opgraft PRIVATE opgraft_op Threads::Threads ${CMAKE_DL_LIBS})
set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
add_custom_command(TARGET opgraft PRE_LINK COMMAND_EXPAND_LISTS VERBATIM
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/exports.py --headers=${PROJECT_SOURCE_DIR}/include/opgraft
          --nm=${CMAKE_NM} --release=${PROJECT_VERSION} --output=${exports} "$<GENEX_EVAL:$<TARGET_PROPERTY:opgraft,MODULE_OBJECTS>>")
target_link_options(opgraft PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections)
set_target_properties(opgraft PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.py LINKER_LANGUAGE CXX)

set(json nlohmann_json::nlohmann_json)
opgraft_module(base HOT LINK ${json})
opgraft_module(registry)
opgraft_module(graph LINK provided::onnx ${json})
opgraft_module(lower)
opgraft_module(runtime LINK provided::zlib onnxruntime_headers ${json})
opgraft_module(verify LINK ${json})
opgraft_module(media/frames media/nvjpeg media/video)
opgraft_module(media/image HOT LINK provided::codecs provided::font provided::webp provided::wuffs)
# By itself, since a compiler cache keeps no unit that embeds a file.
set(font ${OPGRAFT_DEPS_DIR}/share/DejaVuSans.ttf)
set_source_files_properties(media/image/font_file.cpp PROPERTIES
  COMPILE_DEFINITIONS OPGRAFT_FONT_FILE="${font}" OBJECT_DEPENDS ${font} SKIP_UNITY_BUILD_INCLUSION ON)
opgraft_module(vision/metadata vision/codings vision/layouts vision/convert LINK ${json} provided::yaml)
opgraft_module(vision/detector vision/tasks HOT LINK ${json})
opgraft_module(vision/quantize)
opgraft_module(vision/reports LINK ${json})
opgraft_module(check/driver check/selftest check/bench LINK ${json})
opgraft_module(serve/server LINK provided::httplib provided::zlib ${json})
set_source_files_properties(serve/server/http_front.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# In the library, since Python has `inspect` too.
opgraft_module(cli/inspect COLD LINK onnxruntime_headers ${json})

opgraft_sources(cli_sources cli)
list(FILTER cli_sources EXCLUDE REGEX "/cli/inspect/[^/]*$")
add_executable(opgraft_cli ${cli_sources})
set_target_properties(opgraft_cli PROPERTIES OUTPUT_NAME opgraft)
target_link_libraries(opgraft_cli PRIVATE
  opgraft opgraft_op opgraft_internal fmt::fmt CLI11::CLI11 indicators::indicators onnxruntime_headers ${json})
target_compile_definitions(opgraft_cli PRIVATE CLI11_COMPILE)
opgraft_optimize(opgraft_cli 0)
opgraft_reuse_headers(opgraft_cli program)

# The process in which `opgraft check` loads a plugin library. It stands in for libnvinfer, hence the exports.
opgraft_sources(worker_sources check/worker)
add_executable(opgraft_check_worker ${worker_sources})
set_target_properties(opgraft_check_worker PROPERTIES
  OUTPUT_NAME check-worker RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opgraft INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
target_link_libraries(opgraft_check_worker PRIVATE opgraft opgraft_op opgraft_internal fmt::fmt ${CMAKE_DL_LIBS})
target_link_options(opgraft_check_worker PRIVATE LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/check/worker/exports.list)
string(COMPARE NOTEQUAL "${OPGRAFT_SANITIZE}" "" sanitized)
target_compile_definitions(opgraft_check_worker PRIVATE OPGRAFT_SANITIZED=${sanitized})
opgraft_optimize(opgraft_check_worker 0)
opgraft_reuse_headers(opgraft_check_worker program)
add_dependencies(opgraft_cli opgraft_check_worker)
add_subdirectory(serve/backend)
add_dependencies(opgraft_cli opgraft_triton_backend)
