if(OPGRAFT_BUILD_TOOLS)
  opgraft_test(check bench_test.cpp example_test.cpp trial_test.cpp worker_test.cpp)
  add_dependencies(check_tests opgraft_check_worker faulty_plugin opgraft_ops)
endif()
