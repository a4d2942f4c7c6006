nnp_library(backend USES base interpreter jit)
