include(lists.cmake)

# A library in build/lib that exports only what FOLDER/exports.map lists. It is never unloaded,
# since its threads and the program's memory outlive a dlclose.
function(warpwise_shared_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/exports.map)
  add_library(${name} SHARED ${sources})
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${exports},-Bsymbolic-functions,-z,nodelete)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${exports} BUILD_RPATH_USE_ORIGIN ON)
endfunction()

warpwise_shared_library(warpwise_core core)
# As objects, because the linker would drop the calls that only the fronts make.
target_sources(warpwise_core PRIVATE $<TARGET_OBJECTS:warpwise_device>)
target_link_libraries(warpwise_core PRIVATE warpwise_device warpwise_tune warpwise_link)
target_link_options(warpwise_core PRIVATE LINKER:--wrap=__cxa_atexit)
target_compile_definitions(warpwise_core PRIVATE WARPWISE_CUDA_BIN_DIR="${WARPWISE_CUDA_ROOT}/bin")

warpwise_shared_library(cudart runtime)
set_target_properties(cudart PROPERTIES SOVERSION 13 CXX_VISIBILITY_PRESET default)
target_link_libraries(cudart PRIVATE warpwise_core warpwise_base ${CMAKE_DL_LIBS})
target_include_directories(cudart PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(cudart SYSTEM PRIVATE ${WARPWISE_CUDA_INCLUDE_DIR})
target_compile_definitions(cudart PRIVATE CUDA_ENABLE_DEPRECATED)

# Nothing here is hot.
target_compile_options(cudart PRIVATE -O1)
warpwise_unite(cudart)
set_source_files_properties(runtime/unsupported.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
