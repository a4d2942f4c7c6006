nnp_library(exporter USES engine codegen io)
