nnp_library(model USES diagnostics)
