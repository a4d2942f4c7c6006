nnp_library(execute USES base codegen io LINKS nnp_llvm)
