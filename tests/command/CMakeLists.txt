find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME command COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/command_test.py $<TARGET_FILE:nnp>)
