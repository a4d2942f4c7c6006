find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(nnp ${sources})
target_link_libraries(nnp PRIVATE nnp_script CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS NNP_VERSION="${PROJECT_VERSION}")
nnp_precompile(nnp)
