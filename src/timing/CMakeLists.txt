warpwise_component(timing warpwise_exec hwy::hwy Threads::Threads ${CMAKE_DL_LIBS})
