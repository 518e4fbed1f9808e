warpwise_component(timing warpwise_exec hwy::hwy Threads::Threads)
