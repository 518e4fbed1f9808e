# Set-up installs pinned versions here. A packager may supply them in any other way.
list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/.deps/libs)

include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)

find_package(Threads REQUIRED)
find_package(fmt 11 CONFIG REQUIRED)
find_package(hwy 1.2 CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)

if(WARPWISE_TESTS)
  find_package(doctest CONFIG REQUIRED)
endif()
