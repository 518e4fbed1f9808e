set(WARPWISE_TEST_NVCC ${WARPWISE_NVCC} CACHE INTERNAL "nvcc itself, for test_launches.py")
