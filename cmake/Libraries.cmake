# Settings that all of nnp's code shares, and the function that makes a folder a library.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_COMPILE_OPTIONS_PIE -fPIC) # so that programs and libraries can share one precompiled header
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(fmt REQUIRED)

add_library(nnp_settings INTERFACE)
target_include_directories(nnp_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(nnp_settings INTERFACE fmt::fmt)
# A contracted multiply and add rounds once, which would part the interpreter's bits from the JIT's.
target_compile_options(nnp_settings INTERFACE
  -ffp-contract=off -pthread -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${NNP_WERROR}>:-Werror>)
# A new domain or rule must not compile until each switch over them has its case.
target_compile_options(nnp_settings INTERFACE -Werror=switch)
target_link_options(nnp_settings INTERFACE -pthread)

# Parsing the standard headers would otherwise take most of the build's time.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
add_library(nnp_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(nnp_precompiled PRIVATE nnp_settings)
target_precompile_headers(nnp_precompiled PRIVATE
  <algorithm> <array> <atomic> <bit> <charconv> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex>
  <numeric> <optional> <random> <set> <span> <sstream> <string> <unordered_map> <variant> <vector> <fmt/format.h>)

function(nnp_precompile target)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM nnp_precompiled)
  endif()
endfunction()

# Makes the sources in and below the current folder the library nnp_NAME.
#   USES  the other folders that it may call
#   LINKS outside libraries, whose headers stay out of ours
function(nnp_library name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM ARG_USES PREPEND nnp_)
  if(NOT sources)
    add_library(nnp_${name} INTERFACE)
    target_link_libraries(nnp_${name} INTERFACE nnp_settings ${ARG_USES})
    return()
  endif()
  add_library(nnp_${name} STATIC ${sources})
  target_link_libraries(nnp_${name} PUBLIC nnp_settings ${ARG_USES} PRIVATE ${ARG_LINKS})
  nnp_precompile(nnp_${name})
endfunction()
