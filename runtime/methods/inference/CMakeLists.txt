nnp_library(inference USES engine array)
