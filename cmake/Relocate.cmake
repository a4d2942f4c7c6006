# Frees installed programs from the build tree and the tool chain. Paths are relative to the install prefix.

cmake_policy(VERSION 3.25...4.4)
set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
if(NOT PATCHELF)
  message(FATAL_ERROR "Installing nnp needs patchelf; configure again with it on the PATH")
endif()

function(patch file)
  execute_process(COMMAND "${PATCHELF}" ${ARGN} "${prefix}/${file}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# The folder is relative to the file. A RUNPATH would hide the RPATH by which conda's Python finds its libstdc++.
function(set_search_path file folder)
  patch(${file} --force-rpath --set-rpath "$ORIGIN/${folder}")
endfunction()

# Copies what `built` needs into the folder, but for the libraries that every Linux has. The copies get names of
# their own, so that in a process with another zlib or OpenSSL neither is taken for the other.
function(bundle_libraries built installed folder)
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES "${built}" RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+))\\.so")
  file(MAKE_DIRECTORY "${prefix}/${folder}")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(COPY_FILE "${library}" "${prefix}/${folder}/nnp-${name}")
    patch(${folder}/nnp-${name} --set-soname nnp-${name})
    set_search_path(${folder}/nnp-${name} .)
    list(APPEND renames --replace-needed ${name} nnp-${name})
    list(APPEND copies ${folder}/nnp-${name})
  endforeach()
  foreach(file IN LISTS installed copies)
    patch(${file} ${renames})
  endforeach()
endfunction()
