# Writes the lists of functions and error codes that the runtime includes. They come from the
# toolkit, so they follow its release.

function(warpwise_write_list name text)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}_list.inc CONTENT "${text}" @ONLY)
endfunction()

function(warpwise_list_functions)
  find_file(library libcudart.so.13 NO_CACHE NO_DEFAULT_PATH REQUIRED
    PATHS ${WARPWISE_CUDA_ROOT} ${WARPWISE_CUDA_INCLUDE_DIR}/..
      ${WARPWISE_CUDA_ROOT}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux
    PATH_SUFFIXES lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE})
  set(WARPWISE_NVIDIA_RUNTIME ${library} CACHE INTERNAL "NVIDIA's own runtime library")
  execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${library}
    OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " T _*cuda[A-Za-z0-9_]+" symbols "${table}")
  list(TRANSFORM symbols REPLACE " T " "")
  foreach(symbol ${symbols})
    if(symbol MATCHES "^(.+)_pt(sz|ds)$")
      string(APPEND twins "WARPWISE_TWIN(${CMAKE_MATCH_1}, ${symbol})\n")
    else()
      string(APPEND functions "WARPWISE_FUNCTION(${symbol})\n")
    endif()
  endforeach()
  warpwise_write_list(function "${functions}")
  warpwise_write_list(twin "${twins}")
endfunction()

function(warpwise_list_errors)
  file(STRINGS ${WARPWISE_CUDA_INCLUDE_DIR}/driver_types.h lines
    REGEX "^ *cudaError[A-Za-z0-9]+ *= *[0-9]+")
  string(REGEX MATCHALL "cudaError[A-Za-z0-9]+" names "${lines}")
  foreach(name ${names})
    string(REGEX REPLACE "^cudaError" "" words ${name})
    string(REGEX REPLACE "([a-z])([A-Z])" "\\1 \\2" words ${words})
    string(REGEX REPLACE "([A-Z])([A-Z][a-z])" "\\1 \\2" words ${words})
    string(TOLOWER ${words} words)
    string(APPEND errors "WARPWISE_ERROR(${name}, \"${words}\")\n")
  endforeach()
  warpwise_write_list(error "${errors}")
endfunction()

warpwise_list_functions()
warpwise_list_errors()
