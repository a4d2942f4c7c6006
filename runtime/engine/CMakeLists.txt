nnp_library(engine USES device lower)
