warpwise_component(tune warpwise_device warpwise_passes)
# It spends its time in trials.
target_compile_options(warpwise_tune PRIVATE -O1)
