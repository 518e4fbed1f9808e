warpwise_component(exec warpwise_lower warpwise_spec hwy::hwy)
