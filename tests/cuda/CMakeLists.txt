# Builds NAME.cu, a program that checks itself, and runs it as a test in each mode.
function(warpwise_cuda_test name architecture)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu)
  set(program ${PROJECT_BINARY_DIR}/tests/cuda_${name})
  add_custom_command(OUTPUT ${program}
    COMMAND $<TARGET_FILE:warpwise-nvcc> -arch=${architecture} ${ARGN} ${source} -o ${program}
    DEPENDS ${source} check.h VERBATIM)
  add_custom_target(cuda_${name}_test ALL DEPENDS ${program})
  add_dependencies(cuda_${name}_test warpwise cuda)
  foreach(mode timing functional)
    add_test(NAME cuda_${name}_${mode} COMMAND warpwise run --quiet --mode ${mode} ${program})
  endforeach()
endfunction()

warpwise_cuda_test(memory sm_90 --compress-mode=speed)
warpwise_cuda_test(execution sm_90 --default-stream per-thread)
warpwise_cuda_test(driver sm_90 -lcuda)
warpwise_cuda_test(tensors sm_90a -lcuda)
