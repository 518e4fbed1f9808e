# warpwise::device of the installed package: the simulator as one archive, and its headers.

# The device, and every component that it uses.
set(components)
set(waiting warpwise_device)
while(NOT waiting STREQUAL "")
  list(POP_FRONT waiting component)
  if(component MATCHES "^warpwise_" AND NOT component IN_LIST components)
    list(APPEND components ${component})
    get_target_property(used ${component} LINK_LIBRARIES)
    list(APPEND waiting ${used})
  endif()
endwhile()
set(libraries ${components})
list(TRANSFORM libraries REPLACE "(.+)" "$<TARGET_FILE:\\1>")

set(archive ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/api/libwarpwise.a)
set(seal ${PROJECT_SOURCE_DIR}/cmake/SealArchive.cmake)
set(stage ${PROJECT_SOURCE_DIR}/cmake/package/ApiHeaders.cmake)
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/api)
# One step makes both, so the headers are always those that the archive was compiled from.
add_custom_command(OUTPUT ${archive} VERBATIM COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_COMMAND} -DSOURCES=${PROJECT_SOURCE_DIR}/src -DOUTPUT=include -P ${stage}
  COMMAND ${CMAKE_LINKER} --relocatable --force-group-allocation -o simulator.o
    --whole-archive ${libraries}
  COMMAND ${CMAKE_COMMAND} -DOBJECT=simulator.o -DOUTPUT=${archive} -DPREFIX=_Z*8warpwise
    -DNM=${CMAKE_NM} -DOBJCOPY=${CMAKE_OBJCOPY} -DAR=${CMAKE_AR} -P ${seal}
  DEPENDS warpwise/device.h ${components} ${seal} ${stage})
add_custom_target(warpwise_api ALL DEPENDS ${archive})
