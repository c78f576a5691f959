# What is installed, and the CMake package. The build tree has the same layout, so find_package(opgraft) works on either.
include(CMakePackageConfigHelpers)

set(package_dir lib/cmake/opgraft)
set(exported opgraft_kit)
set_target_properties(opgraft_kit PROPERTIES EXPORT_NAME kit)
if(OPGRAFT_BUILD_TOOLS)
  list(APPEND exported opgraft opgraft_cli)
  set_target_properties(opgraft_cli PROPERTIES EXPORT_NAME cli)
  install(TARGETS opgraft_check_worker RUNTIME DESTINATION lib/opgraft)
  install(DIRECTORY ${OPGRAFT_PRIVATE_LIB_DIR}/ DESTINATION lib/opgraft USE_SOURCE_PERMISSIONS
          FILES_MATCHING PATTERN lib*.so.* PATTERN libgtest* EXCLUDE)
  install(DIRECTORY ${OPGRAFT_DEPS_DIR}/share/licenses/ DESTINATION share/licenses/opgraft)
endif()

# Always lib, never lib64: the RPATHs and the command's own look-ups say so.
install(TARGETS ${exported} EXPORT opgraft_targets RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
install(TARGETS opgraft_ops LIBRARY DESTINATION lib)
install(DIRECTORY include/opgraft DESTINATION include)

set(built_package ${PROJECT_BINARY_DIR}/${package_dir})
file(MAKE_DIRECTORY ${built_package})
set(package_files cmake/opgraftConfig.cmake cmake/OpgraftAddLibrary.cmake cmake/OpgraftCuda.cmake)
foreach(file IN LISTS package_files)
  configure_file(${file} ${built_package} COPYONLY)
endforeach()
write_basic_package_version_file(${built_package}/opgraftConfigVersion.cmake COMPATIBILITY SameMajorVersion)
export(EXPORT opgraft_targets NAMESPACE opgraft:: FILE ${built_package}/opgraftTargets.cmake)

install(EXPORT opgraft_targets NAMESPACE opgraft:: FILE opgraftTargets.cmake DESTINATION ${package_dir})
install(FILES ${package_files} ${built_package}/opgraftConfigVersion.cmake DESTINATION ${package_dir})
