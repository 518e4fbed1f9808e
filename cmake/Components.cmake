# Most files are small beside the headers that they share, so this shortens the build. It also lets
# the hot paths inline across files.
function(warpwise_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WARPWISE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# The sources of this folder and those below it, as the static library warpwise_NAME.
function(warpwise_component name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(warpwise_${name} STATIC ${sources})
  target_include_directories(warpwise_${name} PUBLIC
    ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(warpwise_${name} PUBLIC ${ARGN})
  warpwise_unite(warpwise_${name})
endfunction()

# The sources of this folder, as the test program NAME_test.
function(warpwise_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE test_main ${ARGN})
  # Tests take far longer to optimise than to run.
  target_compile_options(${name}_test PRIVATE -O0)
  warpwise_unite(${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# The target `product`: every target under src, and no test.
function(warpwise_define_product)
  add_custom_target(product)
  get_directory_property(folders SUBDIRECTORIES)
  list(REMOVE_ITEM folders ${PROJECT_SOURCE_DIR}/tests)
  foreach(folder ${folders})
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    if(targets)
      add_dependencies(product ${targets})
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL warpwise_define_product)
