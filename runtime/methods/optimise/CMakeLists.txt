find_package(highs REQUIRED)

nnp_library(optimise USES inference LINKS highs::highs)
