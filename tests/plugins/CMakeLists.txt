# The tests build these as a user would. This only gives clang-tidy their compile commands.
file(GLOB sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/examples/plugins/*.cpp)
add_library(plugin_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(plugin_sources PRIVATE ${PROJECT_SOURCE_DIR}/include)
