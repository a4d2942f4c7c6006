find_package(TBB REQUIRED)
find_package(indicators REQUIRED)
nnp_library(base USES diagnostics LINKS TBB::tbb indicators::indicators)
