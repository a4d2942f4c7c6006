nnp_pytest(compile NNP=$<TARGET_FILE:nnp> CC=${CMAKE_C_COMPILER})
