find_package(PNG REQUIRED)
find_package(utf8proc REQUIRED)
find_path(PLUTOVG_INCLUDE_DIR plutovg.h PATH_SUFFIXES plutovg REQUIRED)
find_library(PLUTOVG_LIBRARY plutovg REQUIRED)
find_file(NNP_FONT_FILE DejaVuSans.ttf
  PATHS ${CMAKE_PREFIX_PATH} /usr/share PATH_SUFFIXES fonts fonts/truetype/dejavu fonts/dejavu-sans-fonts fonts/TTF
  DOC "The TrueType font to build in, for the text in PNG pictures" REQUIRED)

nnp_library(plot USES array io LINKS PNG::PNG utf8proc::utf8proc ${PLUTOVG_LIBRARY})
target_include_directories(nnp_plot SYSTEM PRIVATE ${PLUTOVG_INCLUDE_DIR})
set_source_files_properties(png.cpp PROPERTIES COMPILE_DEFINITIONS NNP_FONT_FILE="${NNP_FONT_FILE}")
