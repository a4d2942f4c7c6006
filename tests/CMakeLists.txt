find_package(GTest REQUIRED)

# Oracles and generators that several suites share.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(nnp_test_support STATIC ${support_sources})
target_link_libraries(nnp_test_support PUBLIC nnp_base nnp_model GTest::gtest)
nnp_precompile(nnp_test_support)

# What the suites need, without the shared library and the Python module.
add_custom_target(test_programs DEPENDS nnp)

# Makes the current folder's sources the GoogleTest program NAME_test, linked to the folders that follow.
function(nnp_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM ARGN PREPEND nnp_ OUTPUT_VARIABLE libraries)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${libraries} nnp_test_support GTest::gtest_main)
  nnp_precompile(${name}_test)
  add_dependencies(test_programs ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

# Runs pytest on the current folder, with the command in NNP and the NAME=VALUE pairs that follow in its environment.
# If it passes but skips a test, for want of a tool, ctest reports it as skipped.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
function(nnp_pytest name)
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rfEs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "NNP=$<TARGET_FILE:nnp>;NNP_CACHE=;${ARGN}"
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ passed, [0-9]+ skipped(, [0-9]+ warnings?)? in ")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
