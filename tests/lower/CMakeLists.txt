warpwise_test(lower test_support)
# It hides its types in an anonymous namespace, which g++ warns of in an included file.
set_source_files_properties(random_program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
