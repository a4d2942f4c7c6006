find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME plot.files COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/files.py $<TARGET_FILE:nnp>)
