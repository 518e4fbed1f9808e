warpwise_test(spec warpwise_spec)
target_include_directories(spec_test SYSTEM PRIVATE ${WARPWISE_CUDA_INCLUDE_DIR})
