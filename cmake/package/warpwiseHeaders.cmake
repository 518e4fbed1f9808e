# The targets that are only headers, the same for find_package and add_subdirectory.
# GLOBAL may follow the folder.
function(warpwise_define_headers folder)
  if(TARGET warpwise::headers)
    return()
  endif()
  foreach(name headers plugin)
    add_library(warpwise::${name} INTERFACE IMPORTED ${ARGN})
    set_property(TARGET warpwise::${name} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${folder}")
  endforeach()
  set_property(TARGET warpwise::plugin PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_20)
endfunction()
