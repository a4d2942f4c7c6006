nnp_test(io io)
target_compile_definitions(io_test PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME numpy COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/numpy_test.py $<TARGET_FILE:nnp>)
