if(NNP_PYTHON)
  nnp_pytest(package NNP_BUILD=${PROJECT_BINARY_DIR})
endif()

# The tests build these against the archive. This target only tells clang-tidy how.
add_library(package_programs OBJECT EXCLUDE_FROM_ALL library_check.cpp ${PROJECT_SOURCE_DIR}/examples/embedding/library/main.cpp)
target_link_libraries(package_programs PRIVATE libnnp nnp_settings)
