nnp_library(learning USES inference io)
