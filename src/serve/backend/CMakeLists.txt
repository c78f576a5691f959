# Triton loads BACKEND_DIRECTORY/NAME/libtriton_NAME.so, and supplies the symbols of its own interface.
add_library(opgraft_triton_backend MODULE backend.cpp)
target_link_libraries(opgraft_triton_backend PRIVATE opgraft opgraft_internal fmt::fmt)
# libopgraft's threads and thread-local state must outlive the backend's unloading.
target_link_options(opgraft_triton_backend PRIVATE LINKER:-z,nodelete)
set_target_properties(opgraft_triton_backend PROPERTIES
  OUTPUT_NAME triton_opgraft
  LIBRARY_OUTPUT_DIRECTORY ${OPGRAFT_PRIVATE_LIB_DIR}
  INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
opgraft_optimize(opgraft_triton_backend 1)
install(TARGETS opgraft_triton_backend DESTINATION lib/opgraft)

add_library(opgraft_triton_guard MODULE guard.cpp)
target_link_libraries(opgraft_triton_guard PRIVATE opgraft_internal ${CMAKE_DL_LIBS})
set_target_properties(opgraft_triton_guard PROPERTIES
  OUTPUT_NAME triton_guard LIBRARY_OUTPUT_DIRECTORY ${OPGRAFT_PRIVATE_LIB_DIR})
add_dependencies(opgraft_triton_backend opgraft_triton_guard)
install(TARGETS opgraft_triton_guard DESTINATION lib/opgraft)
