nnp_library(engine USES backend lower)
