# Finds CUDA 13 and defines WARPWISE_NVCC, WARPWISE_CUDA_ROOT and WARPWISE_CUDA_INCLUDE_DIR.
# CMake's CUDA language stays off: its probes take seconds, and warpwise has no device code.

function(warpwise_is_cuda_13 accepted nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(NOT banner MATCHES "release 13\\.")
    set(${accepted} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The same places, in the same order, as scripts/setup.py looks before it installs a toolkit.
function(warpwise_find_nvcc)
  set(folders)
  if("$ENV{WARPWISE_IGNORE_SYSTEM_CUDA}" STREQUAL "")
    list(APPEND folders ENV PATH)
    if(DEFINED ENV{CUDA_HOME})
      list(APPEND folders $ENV{CUDA_HOME}/bin)
    endif()
    list(APPEND folders /usr/local/cuda/bin)
  endif()
  find_program(WARPWISE_NVCC nvcc NO_CACHE NO_DEFAULT_PATH VALIDATOR warpwise_is_cuda_13
    PATHS ${folders} ${PROJECT_SOURCE_DIR}/.deps/cuda/nvidia/cu13/bin)
  if(NOT WARPWISE_NVCC)
    message(FATAL_ERROR "Found no nvcc of CUDA 13. `make setup` installs one under .deps.")
  endif()
  set(WARPWISE_NVCC ${WARPWISE_NVCC} PARENT_SCOPE)
endfunction()

# nvcc may be a link or a wrapper script, so only nvcc knows where its toolkit is.
function(warpwise_find_toolkit)
  execute_process(COMMAND ${WARPWISE_NVCC} --dryrun -E -x cu /dev/null ERROR_VARIABLE plan)
  if(plan MATCHES "#\\$ TOP=([^\n]+)")
    file(REAL_PATH ${CMAKE_MATCH_1} root)
  else()
    get_filename_component(root ${WARPWISE_NVCC}/../.. ABSOLUTE)
  endif()
  find_path(headers cuda_runtime_api.h NO_CACHE NO_DEFAULT_PATH PATHS ${root}/include
    ${root}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include ${root}/targets/sbsa-linux/include)
  if(NOT headers)
    message(FATAL_ERROR "${WARPWISE_NVCC} has no cuda_runtime_api.h under ${root}. "
      "With WARPWISE_IGNORE_SYSTEM_CUDA=1, make installs a complete toolkit under .deps.")
  endif()
  get_filename_component(headers ${headers} ABSOLUTE)
  set(WARPWISE_CUDA_ROOT ${root} PARENT_SCOPE)
  set(WARPWISE_CUDA_INCLUDE_DIR ${headers} PARENT_SCOPE)
endfunction()

warpwise_find_nvcc()
warpwise_find_toolkit()
message(STATUS "nvcc: ${WARPWISE_NVCC}, with headers in ${WARPWISE_CUDA_INCLUDE_DIR}")
