if(NNP_MPI)
  nnp_pytest(mpi NNP_WITH_MPI=$<TARGET_FILE:nnp_mpi> MPIRUN=${MPIEXEC_EXECUTABLE})
  set_tests_properties(mpi PROPERTIES PROCESSORS 2)
endif()
