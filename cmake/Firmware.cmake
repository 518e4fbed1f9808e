# Cross-compiles firmware for the QuCo unit. The compiler is pinned, so that the firmware's size and
# cycles are the same on every host.

set(WARPWISE_CROSS_COMPILER ${PROJECT_SOURCE_DIR}/.deps/riscv/ziglang/zig)
if(NOT EXISTS ${WARPWISE_CROSS_COMPILER})
  message(FATAL_ERROR "Found no compiler for RISC-V. `make setup` installs one under .deps.")
endif()
find_program(WARPWISE_PYTHON NAMES python3 python3.13 python3.12 python3.11 REQUIRED)

# Further arguments are headers of its own.
function(warpwise_firmware output source)
  set(script ${PROJECT_SOURCE_DIR}/scripts/firmware.py)
  file(GLOB support CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/firmware/quco/*.*
    ${PROJECT_SOURCE_DIR}/include/warpwise/quco/*.h)
  add_custom_command(OUTPUT ${output} COMMAND ${WARPWISE_PYTHON} ${script} ${source} -o ${output}
    DEPENDS ${source} ${ARGN} ${support} ${script} ${WARPWISE_CROSS_COMPILER} VERBATIM)
endfunction()
