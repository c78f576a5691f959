# Builds ONNX from the sources that its wheel carries, for provision.py. It gets a private namespace and lite protobuf,
# so that it can share a process with any other copy. ONNX's own build does the same in twice the time.
cmake_minimum_required(VERSION 3.26)
project(onnx LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(namespace opgraft_onnx)
add_compile_definitions(ONNX_NAMESPACE=${namespace} ONNX_ML=1 ONNX_USE_LITE_PROTO=1 __ONNX_NO_DOC_STRINGS NDEBUG)
add_compile_options(-w -ffunction-sections -fdata-sections $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>)
include_directories(${WHEEL} ${CMAKE_INSTALL_PREFIX}/include)

set(root ${WHEEL}/onnx)
execute_process(COMMAND ${PYTHON} ${root}/gen_proto.py --package ${namespace} --output ${root} --ml --lite
                onnx onnx-operators onnx-data COMMAND_ERROR_IS_FATAL ANY)
file(GLOB protos ${root}/*${namespace}*.proto)
execute_process(COMMAND ${CMAKE_INSTALL_PREFIX}/bin/protoc -I ${WHEEL} --cpp_out ${WHEEL} ${protos}
                COMMAND_ERROR_IS_FATAL ANY)

file(GLOB messages ${root}/*.pb.cc)
file(GLOB core ${root}/checker.cc ${root}/common/*.cc ${root}/defs/*.cc ${root}/inliner/*.cc ${root}/shape_inference/*.cc)
list(REMOVE_ITEM core ${root}/defs/tensor_proto_util.cc)
list(PREPEND core ${root}/defs/tensor_proto_util.cc)  # It specialises templates that the others use.
file(GLOB schemas ${root}/defs/*/*.cc)
file(GLOB converter ${root}/version_converter/*.cc)

# unit(NAME LEVEL SOURCE...): compiles the sources as one, since they share most of their cost.
function(unit name level)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"\n")
  file(WRITE ${PROJECT_BINARY_DIR}/${name}.cc ${ARGN})
  set_source_files_properties(${PROJECT_BINARY_DIR}/${name}.cc PROPERTIES COMPILE_OPTIONS -O${level})
  target_sources(onnx PRIVATE ${PROJECT_BINARY_DIR}/${name}.cc)
endfunction()

# Schemas and the converter's adapters are tables that are filled once, which optimising does little for.
add_library(onnx STATIC)
unit(core 1 ${core})
unit(schemas g ${schemas})
unit(converter g ${converter})
add_library(onnx_proto STATIC ${messages})
target_compile_options(onnx_proto PRIVATE -O1)

install(TARGETS onnx onnx_proto DESTINATION lib)
install(DIRECTORY ${root} DESTINATION include FILES_MATCHING PATTERN *.h PATTERN backend EXCLUDE PATTERN reference EXCLUDE)
