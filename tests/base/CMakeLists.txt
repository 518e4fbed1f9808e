warpwise_test(base warpwise_base)
