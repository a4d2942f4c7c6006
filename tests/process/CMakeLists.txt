find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(pytest ${Python3_EXECUTABLE} -B -m pytest -q -p no:cacheprovider)
add_test(NAME process COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_process.py)
set_tests_properties(process PROPERTIES ENVIRONMENT NNP=$<TARGET_FILE:nnp>)
if(NNP_MPI)
  add_test(NAME mpi COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_mpi.py)
  set_tests_properties(mpi PROPERTIES PROCESSORS 2 ENVIRONMENT
    "NNP=$<TARGET_FILE:nnp>;NNP_WITH_MPI=$<TARGET_FILE:nnp_mpi>;MPIRUN=${MPIEXEC_EXECUTABLE}")
endif()
