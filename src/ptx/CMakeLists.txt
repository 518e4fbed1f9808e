warpwise_component(ptx warpwise_base)
