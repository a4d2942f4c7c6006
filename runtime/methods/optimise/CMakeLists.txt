nnp_library(optimise USES engine)
