# Compiles two networks into a C program that needs nothing of nnp when it runs.
# Configure with -DCMAKE_PREFIX_PATH=<where nnp is installed>.
cmake_minimum_required(VERSION 3.20)
project(kernels LANGUAGES C)

find_package(nnp REQUIRED)

nnp_add_kernel(letters SCRIPT networks.nnp NETWORK Letters)
nnp_add_kernel(ring SCRIPT networks.nnp NETWORK Ring SCHEDULE "Anneal(2, 0.1, 100)" CHAINS 16 SET nodes=21)

add_executable(kernels main.c)
target_link_libraries(kernels PRIVATE letters ring)
