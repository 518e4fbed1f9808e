add_library(pacing_scheduler MODULE plugin/pacing_scheduler.cpp)
target_include_directories(pacing_scheduler PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(pacing_scheduler PROPERTIES
  OUTPUT_NAME pacing LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

warpwise_test(progression test_support warpwise_device)
target_compile_definitions(progression_test PRIVATE
  PACING_SCHEDULER="$<TARGET_FILE:pacing_scheduler>")
add_dependencies(progression_test pacing_scheduler)
