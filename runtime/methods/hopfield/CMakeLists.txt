nnp_library(memory USES engine)
