# In every build, fuzz_test runs the targets on a few seeded mutations. The preset `fuzz` also
# makes a libFuzzer program of each: NAME_fuzzer, beside NAME.dict and seeds/NAME.

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
set(folders ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/examples)

# NVIDIA's tools and the cross-compiler make the binary seeds.
set(small ${CMAKE_CURRENT_SOURCE_DIR}/seeds/small_kernel.ptx)
set(nvcc ${WARPWISE_NVCC} -arch=sm_90 ${small})
set(made binary/plain binary/lz4 binary/zstd binary/cubin binary/object firmware/builtin)
list(TRANSFORM made PREPEND ${seeds}/)
set(firmware ${PROJECT_BINARY_DIR}/src/quco/builtin.elf)
add_custom_command(OUTPUT ${made} DEPENDS ${small} builtin_firmware VERBATIM
  COMMAND ${CMAKE_COMMAND} -E make_directory ${seeds}/binary ${seeds}/firmware
  COMMAND ${nvcc} -fatbin --compress-mode=none -o ${seeds}/binary/plain
  COMMAND ${nvcc} -fatbin --compress-mode=speed -Xfatbin=-compress-all -o ${seeds}/binary/lz4
  COMMAND ${nvcc} -fatbin --compress-mode=size -Xfatbin=-compress-all -o ${seeds}/binary/zstd
  COMMAND ${nvcc} -cubin -lineinfo -o ${seeds}/binary/cubin
  COMMAND objcopy -I binary -O elf64-little --rename-section .data=__nv_relfatbin
    ${seeds}/binary/lz4 ${seeds}/binary/object
  COMMAND ${CMAKE_COMMAND} -E copy ${firmware} ${seeds}/firmware/builtin)
add_custom_target(fuzz_seeds DEPENDS ${made})

# `kind` names the seeds and the dictionary. Further arguments are libraries.
function(warpwise_fuzz_target name kind source)
  file(GLOB written CONFIGURE_DEPENDS seeds/${kind}/*)
  foreach(seed ${written})
    get_filename_component(file ${seed} NAME)
    configure_file(${seed} ${seeds}/${name}/${file} COPYONLY)
  endforeach()
  if(NOT WARPWISE_FUZZ)
    return()
  endif()
  configure_file(dictionaries/${kind}.dict ${name}.dict COPYONLY)
  add_executable(${name}_fuzzer libfuzzer/entry.cpp)
  target_compile_definitions(${name}_fuzzer PRIVATE FUZZ_TARGET=${name}_target)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name}_fuzzer PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(${name}_fuzzer fuzz_seeds)
  if(NOT TARGET fuzz_${source})
    add_library(fuzz_${source} STATIC targets/${source}.cpp)
    target_link_libraries(fuzz_${source} PUBLIC fuzz_mutate ${ARGN})
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_${source})
endfunction()

if(WARPWISE_FUZZ)
  add_library(fuzz_mutate STATIC mutate.cpp)
  target_include_directories(fuzz_mutate PUBLIC ${folders} ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(fuzz_mutate SYSTEM PUBLIC ${WARPWISE_CUDA_INCLUDE_DIR})
  target_compile_options(fuzz_mutate PRIVATE -fno-sanitize=all)
  # The rest of the unit would bring in the ALU.
  add_library(fuzz_firmware_loader STATIC ${PROJECT_SOURCE_DIR}/src/quco/firmware.cpp)
  target_link_libraries(fuzz_firmware_loader PUBLIC warpwise_ptx)
  # Lowering only looks these up, and they would take minutes to instrument.
  get_target_property(handlers warpwise_alu SOURCES)
  list(FILTER handlers INCLUDE REGEX "/instructions/|/vectorised|/step")
  set_property(SOURCE ${handlers} TARGET_DIRECTORY warpwise_alu
    APPEND PROPERTY COMPILE_OPTIONS -O0 -g0 -fno-sanitize=all)
endif()

warpwise_fuzz_target(ptx ptx ptx warpwise_ptx)
warpwise_fuzz_target(lower ptx lower warpwise_lower)
warpwise_fuzz_target(passes ptx passes warpwise_passes)
warpwise_fuzz_target(binary elf binary warpwise_device_code)
warpwise_fuzz_target(firmware elf firmware fuzz_firmware_loader)
warpwise_fuzz_target(expression expression spec warpwise_spec)
warpwise_fuzz_target(description description spec warpwise_spec)
warpwise_fuzz_target(matrix matrix example_files)
warpwise_fuzz_target(graph graph example_files)
warpwise_fuzz_target(mesh mesh example_files)
configure_file(../ptx/data/grammar.ptx ${seeds}/ptx/grammar.ptx COPYONLY)
configure_file(../ptx/data/grammar.ptx ${seeds}/lower/grammar.ptx COPYONLY)
configure_file(seeds/linked.ptx ${seeds}/ptx/linked.ptx COPYONLY)
foreach(version 1 5)
  configure_file(../spec/data/version_${version}.toml ${seeds}/description/ COPYONLY)
endforeach()

warpwise_test(fuzz warpwise_lower warpwise_passes warpwise_device_code warpwise_quco)
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
target_sources(fuzz_test PRIVATE ${targets})
target_include_directories(fuzz_test PRIVATE ${folders})
target_include_directories(fuzz_test SYSTEM PRIVATE ${WARPWISE_CUDA_INCLUDE_DIR})
target_compile_definitions(fuzz_test PRIVATE SEED_FOLDER="${seeds}")
add_dependencies(fuzz_test fuzz_seeds)
warpwise_unite(fuzz_test)
# The examples' names are global, and one is Graph.
set_source_files_properties(targets/example_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Gives the linter a compile command.
add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL libfuzzer/entry.cpp)
target_include_directories(fuzz_entry PRIVATE ${folders} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fuzz_entry PRIVATE FUZZ_TARGET=ptx_target)
