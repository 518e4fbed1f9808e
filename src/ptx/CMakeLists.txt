warpwise_component(ptx warpwise_base)
target_compile_options(warpwise_ptx PRIVATE -Wno-deprecated-declarations)
