# The installed product and its tarball. See docs/install.md.
#
# lib/warpwise is laid out as the build folder is, so that our libcudart and libcuda are on no search
# path. Nothing is a link, which a wheel cannot hold, and no folder's name can be configured.

include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/Bundled.cmake)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME portable)
set(built ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(home lib/warpwise)
set(no_caches PATTERN __pycache__ EXCLUDE PATTERN .* EXCLUDE)

install(TARGETS ${WARPWISE_COMMANDS} DESTINATION bin)
install(TARGETS ${WARPWISE_LIBRARIES} warpwise_loader_hook
  LIBRARY DESTINATION ${home}/lib NAMELINK_SKIP)
install(DIRECTORY ${built}/api ${built}/link DESTINATION ${home}/lib)
list(TRANSFORM WARPWISE_BUNDLED_FILES PREPEND ${built}/bundled/ OUTPUT_VARIABLE bundled)
install(PROGRAMS ${bundled} DESTINATION ${home}/lib/bundled)
install(PROGRAMS cmake/package/cicc DESTINATION ${home}/lib/nvcc)
install(DIRECTORY python/warpwise python/startup/ DESTINATION ${home}/lib/python ${no_caches})
install(DIRECTORY bench/micro DESTINATION ${home}/share FILES_MATCHING PATTERN *.cu*)

# `warpwise nvcc` names the private copy, since the prefix's other headers could hide a user's.
install(DIRECTORY include/warpwise DESTINATION ${home}/include)
install(DIRECTORY include/warpwise DESTINATION include)
install(DIRECTORY ${PROJECT_BINARY_DIR}/src/api/include/ DESTINATION include/warpwise)

install(FILES README.md cmake/toolchain.cmake DESTINATION share/warpwise)
install(DIRECTORY docs examples firmware gpus DESTINATION share/warpwise ${no_caches})
install(PROGRAMS scripts/firmware.py DESTINATION share/warpwise/scripts)

set(notices ${PROJECT_SOURCE_DIR}/.deps/licenses)
install(DIRECTORY ${notices}/ DESTINATION share/warpwise/licenses OPTIONAL
  PATTERN installed.txt EXCLUDE)
install(CODE "if(NOT EXISTS [[${notices}]])
  message(WARNING \"The notices of others' libraries are missing. `make setup` fetches them.\")
endif()")

set(package ${PROJECT_BINARY_DIR}/package)
configure_file(cmake/package/warpwiseConfig.cmake.in ${package}/warpwiseConfig.cmake @ONLY)
write_basic_package_version_file(${package}/warpwiseConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES ${package}/warpwiseConfig.cmake ${package}/warpwiseConfigVersion.cmake
  cmake/package/warpwiseHeaders.cmake DESTINATION lib/cmake/warpwise)

# For src/link/toolkit.cpp. A toolkit that set-up installed is on no path, so an installation on this
# machine keeps the note too. Packages leave it out.
get_filename_component(nvcc_folder ${WARPWISE_NVCC} DIRECTORY)
file(CONFIGURE OUTPUT ${built}/nvcc/built-with.txt
  CONTENT "@nvcc_folder@\n@WARPWISE_CUDA_ROOT@/bin\n" @ONLY)
if(WARPWISE_NVCC MATCHES "/\\.deps/cuda/")
  install(FILES ${built}/nvcc/built-with.txt DESTINATION ${home}/lib/nvcc COMPONENT local)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_FILE_NAME warpwise-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} warpwise portable /)
set(CPACK_STRIP_FILES ON)
include(CPack)
