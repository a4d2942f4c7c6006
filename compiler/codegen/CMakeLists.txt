find_package(LLVM 22.1 REQUIRED CONFIG)

# Linked statically, as loading the shared library would triple the time that a small script takes.
llvm_map_components_to_libnames(llvm_libraries OrcJIT Passes X86CodeGen AArch64CodeGen)
add_library(nnp_llvm INTERFACE)
target_include_directories(nnp_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(nnp_llvm INTERFACE ${llvm_libraries})
target_link_options(nnp_llvm INTERFACE LINKER:--gc-sections LINKER:--exclude-libs,ALL)

nnp_library(codegen USES kernel diagnostics LINKS nnp_llvm)
