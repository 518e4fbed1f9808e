warpwise_test(device warpwise_device)
target_compile_definitions(device_test PRIVATE WARPWISE_PTXAS="${WARPWISE_CUDA_ROOT}/bin/ptxas")
