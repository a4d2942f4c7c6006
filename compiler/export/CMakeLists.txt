nnp_library(exporter USES lower codegen source)
