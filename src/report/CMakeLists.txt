warpwise_component(report warpwise_base warpwise_passes nlohmann_json::nlohmann_json)
# Nearly as fast at writing reports as -O2, and quicker to compile.
target_compile_options(warpwise_report PRIVATE -O1)

include(page/Page.cmake)
warpwise_embed_page(${CMAKE_CURRENT_BINARY_DIR}/page.inc)
target_include_directories(warpwise_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
