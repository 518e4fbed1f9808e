# cmake -S PREFIX/share/warpwise/examples/embedding -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(replay LANGUAGES CXX)
find_package(warpwise REQUIRED)

add_executable(replay replay.cpp)
target_link_libraries(replay PRIVATE warpwise::device)
