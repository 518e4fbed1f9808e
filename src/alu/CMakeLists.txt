warpwise_component(alu warpwise_base hwy::hwy)

# Nothing reads the host's exception flags, so both sides of a choice may be computed.
target_compile_options(warpwise_alu PRIVATE -fno-trapping-math)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Vectorise every loop over lanes, then unroll it so that results stay in registers.
  set_source_files_properties(vectorised.cpp PROPERTIES COMPILE_OPTIONS
    "-ftree-vectorize;-fvect-cost-model=unlimited;-fpeel-loops")
endif()
