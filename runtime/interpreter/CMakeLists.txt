nnp_library(interpreter USES kernel)
