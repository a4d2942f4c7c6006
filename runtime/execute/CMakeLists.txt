nnp_library(execute USES base codegen prebuilt io LINKS nnp_llvm)
