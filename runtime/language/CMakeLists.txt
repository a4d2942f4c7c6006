find_package(utf8proc REQUIRED)
find_package(nlohmann_json REQUIRED)

nnp_library(language LINKS utf8proc::utf8proc nlohmann_json::nlohmann_json
  USES syntax array learning hopfield recommendation optimise plot)

file(GLOB library_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/stdlib/*.nnp)
add_custom_command(
  OUTPUT embedded_library.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${library_files}" -DOUTPUT=embedded_library.cpp
    -P ${PROJECT_SOURCE_DIR}/cmake/EmbedLibrary.cmake
  DEPENDS ${library_files} ${PROJECT_SOURCE_DIR}/cmake/EmbedLibrary.cmake
  VERBATIM)
target_sources(nnp_language PRIVATE embedded_library.cpp)
