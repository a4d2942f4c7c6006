find_package(utf8proc REQUIRED)
nnp_library(diagnostics LINKS utf8proc::utf8proc)
