cmake_minimum_required(VERSION 3.25)

# The version is written only there, since the Python package can be built alone.
file(STRINGS python/warpwise/__init__.py version REGEX "^__version__ = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(warpwise VERSION ${version} LANGUAGES NONE)

# Inside another project, warpwise is only its headers, which need nothing built or found.
if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/package/warpwiseHeaders.cmake)
  warpwise_define_headers("${PROJECT_SOURCE_DIR}/include" GLOBAL)
  return()
endif()
enable_language(CXX)

option(WARPWISE_TESTS "Build the tests" ON)
option(WARPWISE_UNITY "Compile each component as one unit" ON)
option(WARPWISE_WERROR "Treat warnings as errors" OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Components.cmake)
include(cmake/Firmware.cmake)

# A component includes only components above it in this list.
foreach(component base spec ptx passes placer alu lower exec timing sampling check quco device tune
    link cuda report calibrate embedded api cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${component}/CMakeLists.txt)
    add_subdirectory(src/${component})
  endif()
endforeach()
add_subdirectory(python)
include(cmake/Install.cmake)

if(WARPWISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
