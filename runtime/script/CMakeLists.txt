nnp_library(script USES syntax array learning search plot)
