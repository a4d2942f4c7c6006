find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Debian's Python keeps a header outside its own folder, where a compiler with its own sysroot does not look.
add_compile_options(-idirafter/usr/include)

# With build/python on PYTHONPATH, the package can be used without installing it.
set(package ${PROJECT_BINARY_DIR}/python/nnp)
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/nnp nnp/*.*)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/nnp/${file} ${package}/${file} SYMBOLIC)
endforeach()

function(nnp_python_module target)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
  target_link_libraries(${target} PRIVATE libnnp)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
  # A wheel has the whole install prefix inside the package.
  install(TARGETS ${target} LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
  nnp_relocate("set_search_path($<TARGET_FILE_NAME:${target}> lib)" COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

nanobind_add_module(nnp_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS module.cpp)
target_compile_options(nnp_python PRIVATE $<TARGET_PROPERTY:nnp_settings,INTERFACE_COMPILE_OPTIONS>)
nnp_python_module(nnp_python)

# nanobind's stable ABI starts at Python 3.12. So the wheel also holds the module as built for 3.11, which that version
# alone finds, and prefers. A build by pip is for one Python, and has no need of it.
find_path(NNP_PYTHON_311_HEADERS Python.h PATHS ${NNP_ANTLR_ROOT}/../wheel/include/python3.11 NO_DEFAULT_PATH)
if(NNP_PYTHON_311_HEADERS AND NOT SKBUILD)
  cmake_path(GET nanobind_ROOT PARENT_PATH nanobind)
  add_library(nnp_python_311 MODULE module.cpp ${nanobind}/src/nb_combined.cpp)
  set_target_properties(nnp_python_311 PROPERTIES
    PREFIX "" SUFFIX .cpython-311-${CMAKE_SYSTEM_PROCESSOR}-linux-gnu.so EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(nnp_python_311 SYSTEM PRIVATE
    ${NNP_PYTHON_311_HEADERS} ${nanobind}/include ${nanobind}/ext/robin_map/include)
  target_compile_definitions(nnp_python_311 PRIVATE NB_COMPACT_ASSERTIONS)
  target_compile_options(nnp_python_311 PRIVATE -fno-strict-aliasing)
  nnp_python_module(nnp_python_311)
endif()
