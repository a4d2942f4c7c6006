nnp_test(syntax syntax)
target_compile_options(syntax_test PRIVATE -DROOT="${PROJECT_SOURCE_DIR}")
