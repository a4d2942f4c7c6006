find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(EDIT_LIBRARY edit REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp lsp/*.cpp)
add_library(nnp_command OBJECT ${sources})
target_link_libraries(nnp_command PUBLIC nnp_language nnp_exporter CLI11::CLI11 nlohmann_json::nlohmann_json ${EDIT_LIBRARY})
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS NNP_VERSION="${PROJECT_VERSION}")
nnp_precompile(nnp_command)

add_executable(nnp launch/alone.cpp)
target_link_libraries(nnp PRIVATE nnp_command)

if(NNP_MPI)
  add_executable(nnp_mpi launch/mpi.cpp)
  target_link_libraries(nnp_mpi PRIVATE nnp_command MPI::MPI_CXX)
  set_target_properties(nnp_mpi PROPERTIES OUTPUT_NAME nnp RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mpi)
endif()
