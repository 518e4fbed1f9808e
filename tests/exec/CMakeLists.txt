warpwise_test(exec test_support)
