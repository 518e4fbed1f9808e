warpwise_component(report warpwise_base warpwise_passes nlohmann_json::nlohmann_json)
# Nearly as fast at writing reports as -O2, and quicker to compile.
target_compile_options(warpwise_report PRIVATE -O1)
