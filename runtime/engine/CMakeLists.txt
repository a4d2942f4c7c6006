nnp_library(engine USES execute lower)
