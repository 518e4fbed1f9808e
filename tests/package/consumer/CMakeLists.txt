# A user's project, with each of the package's targets.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX CUDA)
find_package(warpwise ${WANTED} REQUIRED COMPONENTS headers plugin device)
enable_testing()

set(examples ${warpwise_PREFIX}/share/warpwise/examples)
add_subdirectory(${examples}/embedding embedding)

add_executable(matvec ${examples}/quco/matvec_minimal.cu)
target_link_libraries(matvec PRIVATE warpwise::headers)
set_target_properties(matvec PROPERTIES CUDA_ARCHITECTURES 90)
add_test(NAME matvec COMMAND matvec)

add_library(policy MODULE ${examples}/plugins/rrip.cpp)
target_link_libraries(policy PRIVATE warpwise::plugin)
add_test(NAME policy
  COMMAND ${warpwise_PREFIX}/bin/warpwise run --advice off --max-waves 1
    --set l2.policy=$<TARGET_FILE:policy> $<TARGET_FILE:matvec>)
