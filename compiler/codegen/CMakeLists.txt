find_package(LLVM 22.1 REQUIRED CONFIG)

# Linked statically, as loading the shared library would triple the time that a small script takes.
llvm_map_components_to_libnames(llvm_libraries OrcJIT Passes X86CodeGen X86AsmParser AArch64CodeGen)
add_library(nnp_llvm INTERFACE)
target_include_directories(nnp_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(nnp_llvm INTERFACE ${llvm_libraries})
target_link_options(nnp_llvm INTERFACE LINKER:--gc-sections)
if(NOT CMAKE_LINKER_TYPE STREQUAL "LLD")
  # GNU ld 2.40 relaxes a push in LLVM's libraries, as newer assemblers write it, into a call that crashes.
  target_link_options(nnp_llvm INTERFACE LINKER:--no-relax)
endif()

nnp_library(codegen USES kernel diagnostics LINKS nnp_llvm)

# Kernels cached on disk must not outlive a change to the code that made them.
foreach(file target.cpp translate.cpp ../kernel/ir.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/${file} digest)
  string(SHA256 codegen_digest "${codegen_digest}${digest}")
endforeach()
set_source_files_properties(target.cpp PROPERTIES COMPILE_DEFINITIONS NNP_CODEGEN_DIGEST="${codegen_digest}")
