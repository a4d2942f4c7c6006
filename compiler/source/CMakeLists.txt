nnp_library(source USES kernel diagnostics)
