warpwise_test(ptx warpwise_ptx)
target_compile_definitions(ptx_test PRIVATE
  WARPWISE_CUDA_BIN="${WARPWISE_CUDA_ROOT}/bin" WARPWISE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
