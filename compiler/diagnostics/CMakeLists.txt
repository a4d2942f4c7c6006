nnp_library(diagnostics)
