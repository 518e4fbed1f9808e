# Builds a CUDA project with warpwise's compiler, and has CTest run its tests on the simulated GPU:
#
#   cmake -B build --toolchain PREFIX/share/warpwise/toolchain.cmake

get_filename_component(_warpwise_prefix "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
if(EXISTS "${_warpwise_prefix}/lib/cmake/warpwise")
  set(warpwise_DIR "${_warpwise_prefix}/lib/cmake/warpwise" CACHE PATH "For find_package(warpwise)")
endif()
set(WARPWISE_RUN_OPTIONS "--mode;functional;--quiet" CACHE STRING
  "The options of `warpwise run` for each test, as a list")

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${_warpwise_prefix}/bin/warpwise-nvcc")
endif()

# From CMake 3.29 on, a project's policies may turn the emulator off. With both, it would run twice.
if(CMAKE_VERSION VERSION_LESS 3.29)
  set(CMAKE_CROSSCOMPILING_EMULATOR "${_warpwise_prefix}/bin/warpwise" run ${WARPWISE_RUN_OPTIONS})
else()
  set(CMAKE_TEST_LAUNCHER "${_warpwise_prefix}/bin/warpwise" run ${WARPWISE_RUN_OPTIONS})
endif()

# CUDA::cudart_static would name NVIDIA's archive, which cannot be replaced at run time. Ours is
# a linker script for the shared runtime. The driver's stub is missing from some toolkits.
set(_warpwise_link "${_warpwise_prefix}/lib/warpwise/lib/link")
if(NOT EXISTS "${_warpwise_link}")
  set(_warpwise_link "${_warpwise_prefix}/lib/link")  # In a build folder.
endif()
set(CUDA_cudart_static_LIBRARY "${_warpwise_link}/libcudart_static.so" CACHE FILEPATH "")
set(CUDA_cuda_driver_LIBRARY "${_warpwise_link}/libcuda.so" CACHE FILEPATH "")
# NVIDIA's wheels have no libcudart.so, without which CMake finds no toolkit.
list(APPEND CMAKE_SYSTEM_LIBRARY_PATH "${_warpwise_link}")

# Some versions of CMake ask a GPU what `native` is, and others leave it to the compiler.
set(CMAKE_CUDA_ARCHITECTURES_NATIVE 90-real)
unset(_warpwise_link)
unset(_warpwise_prefix)
