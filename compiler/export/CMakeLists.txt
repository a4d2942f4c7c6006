nnp_library(standalone USES engine codegen io)
