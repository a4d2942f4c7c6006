find_package(Eigen3 REQUIRED NO_MODULE)
find_package(hwy REQUIRED)
find_package(sleef REQUIRED)

nnp_library(array USES base LINKS Eigen3::Eigen hwy::hwy_contrib sleef::sleef)
# A square root that may set errno cannot be taken in vectors.
set_source_files_properties(functions.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno SKIP_PRECOMPILE_HEADERS ON)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(width avx avx512f)
    set_source_files_properties(vector_calls_${width}.cpp PROPERTIES COMPILE_OPTIONS -m${width} SKIP_PRECOMPILE_HEADERS ON)
  endforeach()
endif()
