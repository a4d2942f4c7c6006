nnp_library(array USES base)
