# Runs a script from C++. Configure with -DCMAKE_PREFIX_PATH=<where nnp is installed>.
cmake_minimum_required(VERSION 3.20)
project(cut LANGUAGES CXX)

find_package(nnp REQUIRED)

add_executable(cut main.cpp)
target_link_libraries(cut PRIVATE nnp::nnp)
