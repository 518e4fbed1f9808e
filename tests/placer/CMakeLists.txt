warpwise_test(placer warpwise_placer)

add_executable(placer_search EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/placer_search.cpp)
target_include_directories(placer_search PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(placer_search PRIVATE warpwise_placer)
set_target_properties(placer_search PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
