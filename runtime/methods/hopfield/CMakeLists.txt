nnp_library(hopfield USES engine)
