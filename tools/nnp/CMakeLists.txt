find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(EDIT_LIBRARY edit REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(nnp ${sources})
target_link_libraries(nnp PRIVATE nnp_script CLI11::CLI11 nlohmann_json::nlohmann_json ${EDIT_LIBRARY})
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS NNP_VERSION="${PROJECT_VERSION}")
nnp_precompile(nnp)
