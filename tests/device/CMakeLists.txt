nnp_pytest(gpu.command ${with_drivers} CUDA_STUB=${NNP_DRIVERS_ROOT}/lib/stubs/libcuda.so)
