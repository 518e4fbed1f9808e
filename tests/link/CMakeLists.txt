warpwise_test(link warpwise_link)
