find_package(GTest REQUIRED)

# Oracles and generators that several suites share.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(nnp_test_support STATIC ${support_sources})
target_link_libraries(nnp_test_support PUBLIC nnp_base nnp_model GTest::gtest)
nnp_precompile(nnp_test_support)

# Makes the current folder's sources the GoogleTest program NAME_test, linked to the folders that follow.
function(nnp_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM ARGN PREPEND nnp_ OUTPUT_VARIABLE libraries)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${libraries} nnp_test_support GTest::gtest_main)
  nnp_precompile(${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
