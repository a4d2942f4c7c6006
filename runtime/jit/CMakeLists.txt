nnp_library(jit USES codegen LINKS nnp_llvm)
