nnp_library(io USES base model)
