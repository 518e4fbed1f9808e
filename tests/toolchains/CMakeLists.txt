# The test builds this file with its own project. This only gives the linter a compile command.
add_library(toolchain_project OBJECT EXCLUDE_FROM_ALL project/check_area.cpp)
target_include_directories(toolchain_project SYSTEM PRIVATE ${WARPWISE_CUDA_INCLUDE_DIR})
