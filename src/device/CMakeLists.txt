warpwise_component(device warpwise_base warpwise_spec warpwise_ptx warpwise_passes warpwise_placer
  warpwise_lower warpwise_exec warpwise_timing warpwise_quco Threads::Threads
  ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_path(LZ4_INCLUDE_DIR lz4.h REQUIRED)
target_include_directories(warpwise_device SYSTEM PUBLIC ${ZSTD_INCLUDE_DIR} ${LZ4_INCLUDE_DIR})

# Nothing here runs for each instruction.
target_compile_options(warpwise_device PRIVATE -O1)
