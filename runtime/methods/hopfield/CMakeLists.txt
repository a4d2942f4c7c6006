nnp_library(hopfield USES inference)
