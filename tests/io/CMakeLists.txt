nnp_test(io io)
target_compile_definitions(io_test PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
nnp_pytest(io.command)
