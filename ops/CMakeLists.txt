# The built-in operators, declared as any user's library is.
if(COMMAND opgraft_add_library) # BOOTSTRAP
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
  opgraft_add_library(opgraft_ops ${sources})
endif()
