warpwise_test(matrix test_support)
