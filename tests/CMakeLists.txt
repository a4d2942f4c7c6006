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
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 --gtest_filter=-On*)
endfunction()

# Only the drivers are put on the library path, as their environments also have a C++ runtime of their own.
set(hosts ${NNP_DRIVERS_ROOT}/../hosts)
set(drivers ${PROJECT_BINARY_DIR}/drivers)
file(MAKE_DIRECTORY ${drivers})
foreach(library ${hosts}/lib/libOpenCL.so.1 ${NNP_DRIVERS_ROOT}/lib/libnvrtc.so.13
    ${NNP_DRIVERS_ROOT}/lib/libnvrtc-builtins.so.13.0)
  cmake_path(GET library FILENAME name)
  file(CREATE_LINK ${library} ${drivers}/${name} SYMBOLIC)
endforeach()
set(with_drivers LD_LIBRARY_PATH=${drivers} POCL_CACHE_DIR=${drivers}/cache NNP_CACHE=)
find_library(OCLGRIND_DRIVER oclgrind-rt-icd PATHS /usr/lib PATH_SUFFIXES oclgrind)

# Runs the suite OnDRIVER of a GoogleTest program as the test gpu.NAME.DRIVER, with the NAME=VALUE pairs that follow.
function(nnp_driver_test name driver)
  add_test(NAME gpu.${name}.${driver} COMMAND ${name}_test --gtest_brief=1 --gtest_filter=On${driver}.*)
  set_tests_properties(gpu.${name}.${driver} PROPERTIES ENVIRONMENT "${with_drivers};${ARGN}")
endfunction()

function(nnp_race_test name)
  nnp_driver_test(${name} Oclgrind OCL_ICD_VENDORS=${OCLGRIND_DRIVER} OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1)
  set_tests_properties(gpu.${name}.Oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "data race;Invalid;divergence;FATAL")
  if(NOT OCLGRIND_DRIVER)
    set_tests_properties(gpu.${name}.Oclgrind PROPERTIES DISABLED ON)
  endif()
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
