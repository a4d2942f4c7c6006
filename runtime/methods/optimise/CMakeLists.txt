nnp_library(optimise USES inference)
