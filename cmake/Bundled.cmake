# Copies others' shared libraries to lib/bundled, where ours find them wherever the product is moved.
# They have a folder of their own, since a user's program may have that one on its run path too.

set(WARPWISE_BUNDLED_FILES)
foreach(library fmt::fmt hwy::hwy ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
  if(TARGET ${library})
    get_target_property(library ${library} LOCATION)
  endif()
  execute_process(COMMAND ${CMAKE_OBJDUMP} --private-headers ${library} OUTPUT_VARIABLE table)
  if(NOT table MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "${library} is not a shared library. `make setup` installs one that is.")
  endif()
  list(APPEND WARPWISE_BUNDLED_FILES ${CMAKE_MATCH_1})
  file(REAL_PATH ${library} library)
  configure_file(${library} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/bundled/${CMAKE_MATCH_1} COPYONLY)
endforeach()

# The same run paths serve in the build folder and installed. To leave room for others, CMake would
# pad them with empty entries, which the loader takes for the working folder.
set(WARPWISE_COMMANDS warpwise warpwise-nvcc)
set(WARPWISE_LIBRARIES warpwise_core cudart cudart12 cuda)
set_target_properties(${WARPWISE_COMMANDS} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/../lib/warpwise/lib/bundled;$ORIGIN/../lib/bundled")
set_target_properties(${WARPWISE_LIBRARIES} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN;$ORIGIN/bundled")
