# All of nnp as one shared library, which the installed command, C++ programs and the Python module share.
add_library(libnnp SHARED boundary.cpp layers.cpp notebooks.cpp sessions.cpp values.cpp worker.cpp)
add_library(nnp::nnp ALIAS libnnp)
set_target_properties(libnnp PROPERTIES
  OUTPUT_NAME nnp EXPORT_NAME nnp LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(libnnp PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(libnnp INTERFACE cxx_std_17)
target_link_libraries(libnnp PRIVATE nnp_command)
# It keeps its C++ library to itself, as the process that loads it may already hold an older one.
target_link_options(libnnp PRIVATE
  -static-libstdc++ LINKER:--as-needed,-z,defs,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_source_files_properties(boundary.cpp PROPERTIES COMPILE_DEFINITIONS NNP_VERSION="${PROJECT_VERSION}")
nnp_precompile(libnnp)

add_executable(nnp_launcher launcher.c)
set_target_properties(nnp_launcher PROPERTIES
  OUTPUT_NAME nnp EXPORT_NAME command RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(nnp_launcher PRIVATE libnnp)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(nnpConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS libnnp nnp_launcher EXPORT nnpTargets RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(EXPORT nnpTargets NAMESPACE nnp:: DESTINATION lib/cmake/nnp)
install(FILES nnpConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/nnpConfigVersion.cmake DESTINATION lib/cmake/nnp)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION share/nnp)
# The benchmark of GPUs goes along, as the machine that builds nnp may have none.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/bench DESTINATION share/nnp FILES_MATCHING REGEX "/(main|harness|measure|gpu)\\.py$")
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/grammar/nnp.tmLanguage.json DESTINATION share/nnp)

# The prompt's common terminals, from the ncurses that is bundled.
cmake_path(GET EDIT_LIBRARY PARENT_PATH libraries)
foreach(terminal alacritty foot linux rxvt-unicode-256color screen screen-256color tmux tmux-256color vt100 xterm
    xterm-256color)
  file(GLOB entries ${libraries}/../share/terminfo/*/${terminal})
  foreach(entry IN LISTS entries)
    cmake_path(GET entry PARENT_PATH folder)
    cmake_path(GET folder FILENAME initial)
    install(FILES ${entry} DESTINATION share/nnp/terminfo/${initial})
  endforeach()
endforeach()

# Runs a function of cmake/Relocate.cmake at install time. Further arguments go to install().
function(nnp_relocate call)
  find_program(NNP_PATCHELF patchelf)
  install(CODE "
    set(PATCHELF [[${NNP_PATCHELF}]])
    set(CMAKE_OBJDUMP [[${CMAKE_OBJDUMP}]])
    include([[${PROJECT_SOURCE_DIR}/cmake/Relocate.cmake]])
    ${call}" ${ARGN})
endfunction()

nnp_relocate("bundle_libraries([[$<TARGET_FILE:libnnp>]] lib/libnnp.so lib/nnp)")
nnp_relocate("set_search_path(lib/libnnp.so nnp)")
nnp_relocate("set_search_path(bin/nnp ../lib)")
