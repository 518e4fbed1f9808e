# lib/link/libwarpwise_placement.a, which `warpwise nvcc --apply placement` links into programs.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warpwise_embedded OBJECT ${sources})
set(components placer calibrate device_code passes spec ptx base)
list(TRANSFORM components PREPEND warpwise_)
target_link_libraries(warpwise_embedded PRIVATE ${components})
target_include_directories(warpwise_embedded SYSTEM PRIVATE ${WARPWISE_CUDA_INCLUDE_DIR})
target_compile_options(warpwise_embedded PRIVATE -O1)
warpwise_unite(warpwise_embedded)
set_source_files_properties(standalone.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)

set(archive ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/link/libwarpwise_placement.a)
set(seal ${PROJECT_SOURCE_DIR}/cmake/SealArchive.cmake)
set(libraries ${components})
list(TRANSFORM libraries REPLACE "(.+)" "$<TARGET_FILE:\\1>")
add_custom_command(OUTPUT ${archive} VERBATIM COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_LINKER} --relocatable --force-group-allocation --wrap=__cxa_atexit -o placement.o
    $<TARGET_OBJECTS:warpwise_embedded> ${libraries}
  COMMAND ${CMAKE_COMMAND} -DOBJECT=placement.o -DOUTPUT=${archive} -DPREFIX=warpwise_
    -DNM=${CMAKE_NM} -DOBJCOPY=${CMAKE_OBJCOPY} -DAR=${CMAKE_AR} -P ${seal}
  DEPENDS warpwise_embedded $<TARGET_OBJECTS:warpwise_embedded> ${components} ${seal})
add_custom_target(warpwise_placement ALL DEPENDS ${archive})
