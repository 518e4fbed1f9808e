warpwise_component(link warpwise_base warpwise_spec Threads::Threads)
get_target_property(sources warpwise_link SOURCES)
list(FILTER sources EXCLUDE REGEX "/(loader|compiler)_hook\\.cpp$")
set_property(TARGET warpwise_link PROPERTY SOURCES ${sources})

# Every process of a run loads the hook, so it needs nothing but the C library. Sanitizers cannot
# start inside the dynamic loader.
add_library(warpwise_loader_hook MODULE loader_hook.cpp compiler_hook.cpp socket.cpp)
target_include_directories(warpwise_loader_hook PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(warpwise_loader_hook PRIVATE -fno-exceptions -fno-sanitize=all)
target_link_options(warpwise_loader_hook PRIVATE -fno-sanitize=all LINKER:--as-needed)
