nnp_library(plot USES io)
