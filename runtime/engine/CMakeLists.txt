nnp_library(engine USES array device lower)
