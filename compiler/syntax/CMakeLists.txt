nnp_library(syntax USES diagnostics)
