warpwise_component(base fmt::fmt)
