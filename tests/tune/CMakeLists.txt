warpwise_test(tune warpwise_tune)
