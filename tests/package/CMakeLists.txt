# Only a compile command for the linter. The tests build this against the installed package.
add_library(embedding_example OBJECT EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/examples/embedding/replay.cpp)
target_include_directories(embedding_example PRIVATE ${PROJECT_SOURCE_DIR}/src/api)
target_link_libraries(embedding_example PRIVATE warpwise_device)
