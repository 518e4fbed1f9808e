warpwise_component(exec warpwise_lower warpwise_spec hwy::hwy)
# Highway includes these files again for each target.
set_source_files_properties(lane_kernels.cpp matrix/matrix_kernels.cpp memory/site_steppers.cpp
  special_steppers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
