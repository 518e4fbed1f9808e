warpwise_component(quco warpwise_base warpwise_spec warpwise_ptx warpwise_alu)
# Firmware runs for microseconds.
target_compile_options(warpwise_quco PRIVATE -O1)

# The built-in firmware becomes an array, so that the libraries need no files.
set(firmware ${CMAKE_CURRENT_BINARY_DIR}/builtin.elf)
set(elements ${CMAKE_CURRENT_BINARY_DIR}/builtin_firmware.inc)
set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedBytes.cmake)
warpwise_firmware(${firmware} ${PROJECT_SOURCE_DIR}/firmware/quco/main.cpp)
add_custom_command(OUTPUT ${elements} DEPENDS ${firmware} ${embed} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DINPUT=${firmware} -DOUTPUT=${elements} -P ${embed})
add_custom_target(builtin_firmware DEPENDS ${elements})
add_dependencies(warpwise_quco builtin_firmware)
target_include_directories(warpwise_quco PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(builtin_firmware.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
