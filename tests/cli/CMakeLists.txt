warpwise_test(cli warpwise_cli)
