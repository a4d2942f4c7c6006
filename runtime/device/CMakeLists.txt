# Only the headers: the drivers are loaded when nnp runs.
set(NNP_DRIVERS_ROOT ${NNP_ANTLR_ROOT}/../drivers CACHE PATH "Where OpenCL's and CUDA's headers are, if not on the system")
find_path(NNP_OPENCL_HEADERS CL/cl.h HINTS ${NNP_DRIVERS_ROOT}/include REQUIRED)
find_path(NNP_CUDA_HEADERS nvrtc.h HINTS ${NNP_DRIVERS_ROOT}/targets/x86_64-linux/include PATHS /usr/local/cuda/include
  REQUIRED)

nnp_library(device USES execute source LINKS ${CMAKE_DL_LIBS})
target_include_directories(nnp_device SYSTEM PRIVATE ${NNP_OPENCL_HEADERS} ${NNP_CUDA_HEADERS})
