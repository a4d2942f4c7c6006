find_package(Eigen3 REQUIRED NO_MODULE)

nnp_library(array USES base LINKS Eigen3::Eigen)
