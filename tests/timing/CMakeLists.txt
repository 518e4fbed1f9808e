warpwise_test(timing test_support)
