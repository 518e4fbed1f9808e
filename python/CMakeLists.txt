# `warpwise run` puts lib/python on the module path, so a script needs no installation.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  warpwise/*.py warpwise/py.typed)
foreach(module ${modules})
  configure_file(${module} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/${module} COPYONLY)
endforeach()
configure_file(startup/sitecustomize.py ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python COPYONLY)
