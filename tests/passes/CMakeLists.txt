warpwise_test(passes warpwise_passes test_support)
target_compile_definitions(passes_test PRIVATE WARPWISE_CUDA_BIN="${WARPWISE_CUDA_ROOT}/bin")
