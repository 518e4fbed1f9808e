warpwise_component(device warpwise_base warpwise_spec warpwise_ptx warpwise_passes warpwise_placer
  warpwise_lower warpwise_exec warpwise_timing warpwise_sampling warpwise_check warpwise_quco
  Threads::Threads ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_path(LZ4_INCLUDE_DIR lz4.h REQUIRED)
target_include_directories(warpwise_device SYSTEM PUBLIC ${ZSTD_INCLUDE_DIR} ${LZ4_INCLUDE_DIR})

# Nothing here runs for each instruction.
target_compile_options(warpwise_device PRIVATE -O1)

# Reading a program's device code needs no simulator, so the runtime and the embedded placer link it.
set(readers cubin.cpp fat_binary.cpp module_code.cpp)
list(TRANSFORM readers PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
get_target_property(sources warpwise_device SOURCES)
list(REMOVE_ITEM sources ${readers})
set_property(TARGET warpwise_device PROPERTY SOURCES ${sources})
add_library(warpwise_device_code STATIC ${readers})
target_link_libraries(warpwise_device_code PUBLIC warpwise_ptx ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
target_include_directories(warpwise_device_code SYSTEM PUBLIC ${ZSTD_INCLUDE_DIR} ${LZ4_INCLUDE_DIR})
target_compile_options(warpwise_device_code PRIVATE -O1)
warpwise_unite(warpwise_device_code)
target_link_libraries(warpwise_device PUBLIC warpwise_device_code)
