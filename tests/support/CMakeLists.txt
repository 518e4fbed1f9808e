add_library(test_support STATIC simulator.cpp)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_support PUBLIC warpwise_timing)
target_compile_options(test_support PRIVATE -O0)
