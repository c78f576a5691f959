find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python package needs nanobind: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

opgraft_sources(sources bindings)
nanobind_add_module(opgraft_python NB_DOMAIN opgraft NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_link_libraries(opgraft_python PRIVATE opgraft opgraft_op opgraft_internal)
add_dependencies(opgraft_python opgraft_ops)
opgraft_optimize(opgraft_python 1)
opgraft_optimize(nanobind-static 1)

# In the build tree, the package is build/python/opgraft.
set(package ${PROJECT_BINARY_DIR}/python/opgraft)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/opgraft
     opgraft/*.py opgraft/py.typed)
foreach(file IN LISTS files)
  add_custom_command(OUTPUT ${package}/${file} DEPENDS opgraft/${file}
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/opgraft/${file} ${package}/${file})
  target_sources(opgraft_python PRIVATE ${package}/${file})
endforeach()

nanobind_add_stub(opgraft_python_stub MODULE opgraft._core OUTPUT ${package}/_core.pyi
  PYTHON_PATH ${PROJECT_BINARY_DIR}/python PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/bindings/stub.patterns
  DEPENDS opgraft_python opgraft)

# A wheel keeps the whole installation inside the package; any other installation keeps the package inside itself.
if(SKBUILD)
  set(destination .)
  set(rpath $ORIGIN/lib)
else()
  set(destination lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/opgraft)
  set(rpath $ORIGIN/../../..)
endif()
set_target_properties(opgraft_python PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY ${package}
  BUILD_WITH_INSTALL_RPATH OFF
  BUILD_RPATH_USE_ORIGIN ON
  INSTALL_RPATH ${rpath})
install(TARGETS opgraft_python DESTINATION ${destination})
install(FILES ${package}/_core.pyi DESTINATION ${destination})
install(DIRECTORY opgraft/ DESTINATION ${destination} PATTERN __pycache__ EXCLUDE)
