# find_package(nnp) gives the library nnp::nnp, the program nnp::command, and nnp_add_kernel.
include(${CMAKE_CURRENT_LIST_DIR}/nnpTargets.cmake)

# Makes the static library NAME, with the header NAME.h, by running `nnp compile` as part of the build.
#
#   nnp_add_kernel(NAME SCRIPT file NETWORK expression
#                  [SCHEDULE expression] [CHAINS count] [CLAMP] [WEIGHTS] [SEED number] [SET name=value...]
#                  [CPU name] [TARGET triple] [DEPENDS file...])
#
# The script runs in the current source folder. DEPENDS lists the files that it uses or loads.
function(nnp_add_kernel name)
  set(valued NETWORK SCHEDULE CHAINS SEED CPU TARGET)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "CLAMP;WEIGHTS" "SCRIPT;${valued}" "SET;DEPENDS")
  if(DEFINED ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "nnp_add_kernel(${name}) does not know ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT DEFINED ARG_SCRIPT OR NOT DEFINED ARG_NETWORK)
    message(FATAL_ERROR "nnp_add_kernel(${name}) needs SCRIPT and NETWORK")
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT DEFINED ARG_TARGET)
    message(FATAL_ERROR "nnp_add_kernel(${name}) needs TARGET when cross-compiling")
  endif()

  set(options ${ARG_SET})
  list(TRANSFORM options PREPEND --set=)
  foreach(keyword IN LISTS valued)
    if(DEFINED ARG_${keyword})
      string(TOLOWER ${keyword} option)
      string(REPLACE ";" "\\;" value "${ARG_${keyword}}")
      list(APPEND options "--${option}=${value}")
    endif()
  endforeach()
  if(ARG_WEIGHTS)
    list(APPEND options --weights)
  endif()
  if(ARG_CLAMP)
    list(APPEND options --clamp)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.kernel)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${folder}/${name}.o ${folder}/${name}.h
    COMMAND nnp::command compile ${ARG_SCRIPT} ${options} -o ${folder}/${name}.o
    DEPENDS nnp::command ${ARG_SCRIPT} ${ARG_DEPENDS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Compiling the nnp kernel ${name}"
    VERBATIM)
  add_library(${name} STATIC ${folder}/${name}.o ${folder}/${name}.h)
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${folder}>)
  if(CMAKE_C_COMPILER_LOADED)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  else()
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
endfunction()
