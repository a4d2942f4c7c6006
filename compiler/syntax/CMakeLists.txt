find_package(utf8proc REQUIRED)
set(NNP_ANTLR_ROOT "" CACHE PATH "Where ANTLR's tool, runtime and Java are, if not on the system")
find_program(NNP_JAVA java HINTS ${NNP_ANTLR_ROOT}/bin REQUIRED)
find_file(NNP_ANTLR_JAR NAMES antlr4.jar antlr-complete.jar antlr-4.13.1-complete.jar antlr-4.13.2-complete.jar
  HINTS ${NNP_ANTLR_ROOT} PATHS ${CMAKE_SYSTEM_PREFIX_PATH} PATH_SUFFIXES lib share/java REQUIRED)
find_path(NNP_ANTLR_INCLUDE antlr4-runtime.h HINTS ${NNP_ANTLR_ROOT}/include PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(NNP_ANTLR_RUNTIME NAMES libantlr4-runtime.a antlr4-runtime HINTS ${NNP_ANTLR_ROOT}/lib REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/NnpLexer.cpp ${generated}/NnpLexer.h ${generated}/NnpParser.cpp ${generated}/NnpParser.h
  COMMAND ${NNP_JAVA} -XX:TieredStopAtLevel=1 -jar ${NNP_ANTLR_JAR} -Dlanguage=Cpp -Werror -no-listener
    -package nnp::syntax -o ${generated} Nnp.g4
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/grammar
  DEPENDS ${PROJECT_SOURCE_DIR}/grammar/Nnp.g4)

add_library(nnp_grammar STATIC ${generated}/NnpLexer.cpp ${generated}/NnpParser.cpp)
target_include_directories(nnp_grammar SYSTEM PUBLIC ${generated} ${NNP_ANTLR_INCLUDE})
target_link_libraries(nnp_grammar PUBLIC ${NNP_ANTLR_RUNTIME} PRIVATE nnp_settings)
target_compile_options(nnp_grammar PRIVATE -w)
nnp_precompile(nnp_grammar)

nnp_library(syntax USES diagnostics LINKS nnp_grammar utf8proc::utf8proc)
