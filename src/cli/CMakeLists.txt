warpwise_component(cli warpwise_passes warpwise_ptx warpwise_link warpwise_report warpwise_device
  warpwise_calibrate)
get_target_property(sources warpwise_cli SOURCES)
list(FILTER sources EXCLUDE REGEX "main\\.cpp$")
set_property(TARGET warpwise_cli PROPERTY SOURCES ${sources})
target_compile_definitions(warpwise_cli PUBLIC WARPWISE_VERSION="${PROJECT_VERSION}")
# This code spends its time in system calls, and compiles in half the time so.
target_compile_options(warpwise_cli PRIVATE -O0)

# Of a template, the linker keeps the first copy. As objects the reports come before every library,
# so their JSON code is never that of a file at -O0, which would make them three times slower.
add_executable(warpwise main.cpp $<TARGET_OBJECTS:warpwise_report>)
target_link_libraries(warpwise PRIVATE warpwise_cli CLI11::CLI11)
target_compile_options(warpwise PRIVATE -O0)

add_executable(warpwise-nvcc nvcc_main.cpp)
target_link_libraries(warpwise-nvcc PRIVATE warpwise_cli)

add_dependencies(warpwise warpwise-nvcc warpwise_loader_hook warpwise_placement)

# Linker scripts for `warpwise nvcc`. NVIDIA's wheels have no libcudart.so, and the static runtime
# cannot be replaced at run time. The placer is linked only if a file was compiled to call it.
foreach(name libcudart.so libcudart_static.so)
  file(CONFIGURE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/link/${name}
    CONTENT "INPUT(-lwarpwise_placement -l:libcudart.so.13)\n")
  file(CONFIGURE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/link/12/${name}
    CONTENT "INPUT(-l:libcudart.so.12)\n")
endforeach()
# nvlink looks only for archives, and cannot read a script. The host's linker prefers the script.
foreach(folder link link/12)
  file(CONFIGURE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder}/libcudart_static.a
    CONTENT "!<arch>\n")
endforeach()
configure_file(${PROJECT_SOURCE_DIR}/cmake/toolchain.cmake
  ${PROJECT_BINARY_DIR}/share/warpwise/toolchain.cmake COPYONLY)

# The headers for users' programs, beside bin and lib.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/include/*.h ${PROJECT_SOURCE_DIR}/include/*.cuh)
foreach(header ${headers})
  configure_file(${PROJECT_SOURCE_DIR}/${header} ${PROJECT_BINARY_DIR}/${header} COPYONLY)
endforeach()

# For --apply and --plan, nvcc runs this in place of its own cicc.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nvcc)
file(CREATE_LINK ../../bin/warpwise-nvcc ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nvcc/cicc SYMBOLIC)
