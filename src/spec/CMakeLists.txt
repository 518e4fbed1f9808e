warpwise_component(spec warpwise_base)
target_link_libraries(warpwise_spec PRIVATE tomlplusplus::tomlplusplus)
# toml++ is slow to optimise, and reads only a few kilobytes.
set_source_files_properties(setting.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The built-in descriptions become string literals, so that the command needs no files.
file(GLOB descriptions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/gpus/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${descriptions})
set(rows "")
foreach(description ${descriptions})
  get_filename_component(name ${description} NAME_WLE)
  file(READ ${description} toml)
  string(APPEND rows "{\"${name}\", R\"toml(${toml})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT builtin_gpus.inc CONTENT "@rows@" @ONLY)
target_include_directories(warpwise_spec PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
