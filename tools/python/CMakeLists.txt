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

nanobind_add_module(nnp_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS module.cpp)
set_target_properties(nnp_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_options(nnp_python PRIVATE $<TARGET_PROPERTY:nnp_settings,INTERFACE_COMPILE_OPTIONS>)
target_link_libraries(nnp_python PRIVATE libnnp)
target_link_options(nnp_python PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)

# A wheel has the whole install prefix inside the package.
install(TARGETS nnp_python LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
nnp_relocate("set_search_path($<TARGET_FILE_NAME:nnp_python> lib)" COMPONENT python EXCLUDE_FROM_ALL)
