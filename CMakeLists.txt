cmake_minimum_required(VERSION 3.25)
project(warpwise VERSION 0.1.0 LANGUAGES CXX)

option(WARPWISE_TESTS "Build the tests" ON)
option(WARPWISE_UNITY "Compile each component as one unit" ON)
option(WARPWISE_WERROR "Treat warnings as errors" OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Components.cmake)
include(cmake/Firmware.cmake)

# A component includes only components above it in this list.
foreach(component base spec ptx passes placer alu lower exec timing check quco device tune link cuda
    report calibrate embedded cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${component}/CMakeLists.txt)
    add_subdirectory(src/${component})
  endif()
endforeach()
add_subdirectory(python)

if(WARPWISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
