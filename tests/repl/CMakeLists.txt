find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME repl.terminal COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/terminal.py $<TARGET_FILE:nnp>)
