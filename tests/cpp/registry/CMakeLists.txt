if(OPGRAFT_BUILD_TOOLS)
  opgraft_test(registry precedence_test.cpp)
  add_dependencies(registry_tests sample_ops shadowing_ops opgraft_ops)
endif()
