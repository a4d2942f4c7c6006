nnp_test(search search)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME solve_command
  COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/solve_command_test.py $<TARGET_FILE:nnp>)
