# A kernel's code depends on structure alone, so the common ones are compiled here, once for each level of CPU.
add_executable(nnp_prebuild main.cpp common_kernels.cpp layer_kernels.cpp)
target_link_libraries(nnp_prebuild PRIVATE nnp_lower nnp_codegen)
set_target_properties(nnp_prebuild PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
nnp_precompile(nnp_prebuild)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(cpus x86-64-v4 x86-64-v3)
else()
  set(cpus generic)
endif()
list(TRANSFORM cpus APPEND .o OUTPUT_VARIABLE objects)
# LLVM's inline allocators poison memory that its uninstrumented libraries then use.
add_custom_command(
  OUTPUT prebuilt_table.cpp ${objects}
  COMMAND ${CMAKE_COMMAND} -E env ASAN_OPTIONS=allow_user_poisoning=0:detect_leaks=0 $<TARGET_FILE:nnp_prebuild> ${cpus}
  DEPENDS nnp_prebuild
  VERBATIM)
add_library(nnp_prebuilt STATIC prebuilt_table.cpp ${objects})
target_link_libraries(nnp_prebuilt PUBLIC nnp_settings)
