# What scikit-build-core builds. The wheel holds an ordinary installation, which pip lays out in the
# environment's prefix, so the commands start with no Python before them.
cmake_minimum_required(VERSION 3.25)
project(warpwise_wheel LANGUAGES NONE)

set(WARPWISE_BUILD "" CACHE PATH "A finished build folder to pack, in place of making one")
set(WARPWISE_CMAKE_FLAGS "" CACHE STRING "More options for the build that is made")

if(NOT WARPWISE_BUILD)
  get_filename_component(root ${PROJECT_SOURCE_DIR}/../.. ABSOLUTE)
  set(WARPWISE_BUILD ${root}/build-wheel)
  set(jobs $ENV{CMAKE_BUILD_PARALLEL_LEVEL})
  if(NOT jobs)
    # As in the Makefile: few enough compilers at once to stay within 8 GB.
    cmake_host_system_information(RESULT jobs QUERY NUMBER_OF_LOGICAL_CORES)
    if(jobs GREATER 6)
      set(jobs 6)
    endif()
  endif()
  separate_arguments(flags UNIX_COMMAND "${WARPWISE_CMAKE_FLAGS}")
  # Afresh, since pip's tools are in another temporary folder each time.
  add_custom_target(product ALL USES_TERMINAL VERBATIM
    COMMAND ${Python_EXECUTABLE} ${root}/scripts/setup.py
    COMMAND ${CMAKE_COMMAND} --fresh -S ${root} -B ${WARPWISE_BUILD} -G ${CMAKE_GENERATOR}
      -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCMAKE_BUILD_TYPE=Release -DWARPWISE_TESTS=OFF
      -DWARPWISE_PYTHON=${Python_EXECUTABLE} ${flags}
    COMMAND ${CMAKE_COMMAND} --build ${WARPWISE_BUILD} --parallel ${jobs})
endif()

# Tools such as pipx offer the commands that a wheel calls scripts.
install(CODE "
  execute_process(COMMAND [[${CMAKE_COMMAND}]] --install [[${WARPWISE_BUILD}]] --strip
    --component portable --prefix [[${SKBUILD_DATA_DIR}]] COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL [[${SKBUILD_DATA_DIR}/bin/]] DESTINATION [[${SKBUILD_SCRIPTS_DIR}]]
    USE_SOURCE_PERMISSIONS)
  file(REMOVE_RECURSE [[${SKBUILD_DATA_DIR}/bin]])")
