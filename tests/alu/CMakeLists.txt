warpwise_test(alu warpwise_alu warpwise_ptx)
