warpwise_component(alu warpwise_base hwy::hwy)

# Nothing reads the host's exception flags, so both sides of a choice may be computed.
target_compile_options(warpwise_alu PRIVATE -fno-trapping-math)
# The families reuse names, and two files are compiled again for each SIMD target.
set_target_properties(warpwise_alu PROPERTIES UNITY_BUILD OFF)
