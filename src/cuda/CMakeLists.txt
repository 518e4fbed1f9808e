include(lists.cmake)

# A library in build/lib that exports only what FOLDER/exports.map lists. It is never unloaded,
# since its threads and the program's memory outlive a dlclose.
function(warpwise_shared_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/exports.map)
  add_library(${name} SHARED ${sources})
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${exports},-Bsymbolic-functions,-z,nodelete)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

warpwise_shared_library(warpwise_core core)
# As objects, because the linker would drop the calls that only the fronts make.
target_sources(warpwise_core PRIVATE $<TARGET_OBJECTS:warpwise_device>)
target_link_libraries(warpwise_core PRIVATE warpwise_device warpwise_tune warpwise_link
  ${CMAKE_DL_LIBS})
target_link_options(warpwise_core PRIVATE LINKER:--wrap=__cxa_atexit)

# What the two fronts share. Nothing in them is hot.
file(GLOB sources CONFIGURE_DEPENDS front/*.cpp)
add_library(warpwise_front STATIC ${sources})
target_link_libraries(warpwise_front PUBLIC warpwise_core warpwise_base ${CMAKE_DL_LIBS})
target_include_directories(warpwise_front PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(warpwise_front SYSTEM PUBLIC ${WARPWISE_CUDA_INCLUDE_DIR})
target_compile_definitions(warpwise_front PUBLIC CUDA_ENABLE_DEPRECATED)
target_compile_options(warpwise_front PUBLIC -O1)
warpwise_unite(warpwise_front)

function(warpwise_front_library name folder version)
  warpwise_shared_library(${name} ${folder})
  set_target_properties(${name} PROPERTIES SOVERSION ${version} CXX_VISIBILITY_PRESET default)
  target_link_libraries(${name} PRIVATE warpwise_front)
  warpwise_unite(${name})
  set_source_files_properties(${folder}/unsupported.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

warpwise_front_library(cudart runtime 13)
# Part of the runtime, and a unit of its own.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS graph/*.cpp)
add_library(warpwise_graph OBJECT ${sources})
set_target_properties(warpwise_graph PROPERTIES CXX_VISIBILITY_PRESET default)
target_link_libraries(warpwise_graph PRIVATE warpwise_front)
warpwise_unite(warpwise_graph)
target_link_libraries(cudart PRIVATE warpwise_graph warpwise_device_code)
warpwise_front_library(cuda driver 1)
target_sources(cuda PRIVATE ../exec/tensor/map_rules.cpp ../exec/tensor/pixel_walk.cpp
  ../link/socket.cpp)
target_link_libraries(cuda PRIVATE cudart)
# With this, cuda.h declares each version of a function under the name that is exported.
file(GLOB every_version CONFIGURE_DEPENDS driver/superseded*.cpp driver/twins.cpp)
set_source_files_properties(${every_version} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS __CUDA_API_VERSION_INTERNAL)

# What -lcuda links against, since NVIDIA's wheels have no stub. It is never loaded.
add_library(cuda_stub MODULE stub/functions.cpp)
target_include_directories(cuda_stub PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(cuda_stub PRIVATE -O0 -fno-sanitize=all)
target_link_options(cuda_stub PRIVATE -fno-sanitize=all LINKER:-soname,libcuda.so.1)
set_target_properties(cuda_stub PROPERTIES OUTPUT_NAME cuda CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/link)
file(CONFIGURE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/link/libcuda_if_needed.so
  CONTENT "INPUT(AS_NEEDED(-lcuda))\n")
add_dependencies(cudart cuda_stub)

# For programs built with CUDA 12. It passes each call on to the current runtime.
warpwise_shared_library(cudart12 runtime12)
set_target_properties(cudart12 PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME libcudart.so.12
  CXX_VISIBILITY_PRESET default)
target_link_libraries(cudart12 PRIVATE cudart warpwise_front)
