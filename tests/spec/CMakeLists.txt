warpwise_test(spec warpwise_spec)
target_include_directories(spec_test SYSTEM PRIVATE ${WARPWISE_CUDA_INCLUDE_DIR})
target_compile_definitions(spec_test PRIVATE WARPWISE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
