warpwise_test(lower test_support)
