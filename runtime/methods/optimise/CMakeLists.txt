nnp_library(search USES engine)
