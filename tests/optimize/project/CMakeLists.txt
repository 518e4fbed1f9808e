cmake_minimum_required(VERSION 3.24)
project(walks LANGUAGES CXX CUDA)

set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
add_library(steps STATIC steps.cu)
add_executable(walks main.cu look_up.cu)
target_link_libraries(walks PRIVATE steps)
