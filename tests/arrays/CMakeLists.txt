warpwise_test(arrays warpwise_passes test_support)
target_compile_definitions(arrays_test PRIVATE
  WARPWISE_CUDA_BIN="${WARPWISE_CUDA_ROOT}/bin" WARPWISE_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
