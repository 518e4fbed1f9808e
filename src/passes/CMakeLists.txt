warpwise_component(passes warpwise_ptx nlohmann_json::nlohmann_json)
# The JSON library is slow to compile. The level is that of the reports, which share its templates.
set_source_files_properties(plan_text.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O1)
