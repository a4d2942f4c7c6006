nnp_library(kernel)
