nnp_test(array array)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME array.against_numpy COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/against_numpy.py $<TARGET_FILE:nnp>)
