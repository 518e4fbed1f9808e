# A project as people write them, with no word of warpwise.
cmake_minimum_required(VERSION 3.24)
project(shapes LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_library(shapes STATIC area.cu measure.cu)
set_target_properties(shapes PROPERTIES CUDA_SEPARABLE_COMPILATION ON
  CUDA_RESOLVE_DEVICE_SYMBOLS ON CUDA_ARCHITECTURES ${ARCHITECTURES} CUDA_RUNTIME_LIBRARY Static)
target_link_libraries(shapes PUBLIC ${RUNTIME})

add_executable(check_area check_area.cpp)
target_link_libraries(check_area PRIVATE shapes CUDA::cuda_driver)

enable_testing()
add_test(NAME right COMMAND check_area 3 9)
add_test(NAME wrong COMMAND check_area 3 10)
set_tests_properties(wrong PROPERTIES PASS_REGULAR_EXPRESSION "area 9, not 10")
