nnp_library(jit USES codegen io LINKS nnp_llvm)
