nnp_library(codegen USES kernel diagnostics)
