# The tool chain in pixi.toml, for a build that does not start inside it, such as pip's.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH nnp_root)
set(nnp_environments ${nnp_root}/.pixi/envs)
execute_process(COMMAND bash ${nnp_root}/dev tools COMMAND_ERROR_IS_FATAL ANY)

set(CMAKE_C_COMPILER ${nnp_environments}/default/bin/clang)
set(CMAKE_CXX_COMPILER ${nnp_environments}/default/bin/clang++)
set(CMAKE_LINKER_TYPE LLD)
list(PREPEND CMAKE_PREFIX_PATH ${nnp_environments}/default)
set(NNP_ANTLR_ROOT ${nnp_environments}/antlr CACHE PATH "")
