nnp_library(jit USES codegen)
