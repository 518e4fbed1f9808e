warpwise_test(staging warpwise_device)
target_compile_definitions(staging_test PRIVATE WARPWISE_CUDA_BIN="${WARPWISE_CUDA_ROOT}/bin")
