nnp_library(lower USES model kernel)
