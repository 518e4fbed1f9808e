warpwise_component(alu warpwise_base hwy::hwy)

# Nothing reads the host's exception flags, so both sides of a choice may be computed.
target_compile_options(warpwise_alu PRIVATE -fno-trapping-math)
