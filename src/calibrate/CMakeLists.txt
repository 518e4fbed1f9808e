warpwise_component(calibrate warpwise_spec)
# It waits for other processes, and compiles in half the time so.
target_compile_options(warpwise_calibrate PRIVATE -O0)

# The command finds the microbenchmarks beside itself.
file(GLOB benchmarks CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/micro/*.cu*)
foreach(source ${benchmarks})
  get_filename_component(name ${source} NAME)
  configure_file(${source} ${PROJECT_BINARY_DIR}/share/micro/${name} COPYONLY)
endforeach()
