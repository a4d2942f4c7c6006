nnp_pytest(compile CC=${CMAKE_C_COMPILER})
