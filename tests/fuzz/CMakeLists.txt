find_package(ZLIB REQUIRED)
add_library(nnp_fuzz_targets STATIC targets.cpp)
target_link_libraries(nnp_fuzz_targets PUBLIC nnp_language PRIVATE ZLIB::ZLIB)
nnp_precompile(nnp_fuzz_targets)

add_executable(fuzz_test replay.cpp)
target_link_libraries(fuzz_test PRIVATE nnp_fuzz_targets GTest::gtest_main)
target_compile_options(fuzz_test PRIVATE -DINPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
nnp_precompile(fuzz_test)
add_dependencies(test_programs fuzz_test)
add_test(NAME fuzz COMMAND fuzz_test --gtest_brief=1)

# Everything else is built with the instrumentation of the preset `fuzz`.
if(NNP_FUZZ)
  add_executable(fuzzer fuzzer.cpp mutator.cpp)
  target_link_libraries(fuzzer PRIVATE nnp_fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  nnp_precompile(fuzzer)
endif()
