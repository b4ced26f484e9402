# Runs at install time. Makes what was just installed find its libraries wherever
# the tree is moved, and run on the system's libstdc++.

function(patch file)
  execute_process(COMMAND ${patchelf} ${ARGN} ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# oneDNN's symbols are renamed too, or another build's would be bound in their place.
execute_process(COMMAND ${nm} --dynamic --defined-only --format=just-symbols ${onednn}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]*dnnl[^\n]*" symbols "${symbols}")
list(TRANSFORM symbols REPLACE ".+" "\\0 pirc_\\0\n")
file(WRITE ${symbol_map} ${symbols})

foreach(file ${CMAKE_INSTALL_MANIFEST_FILES})
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${folder} OUTPUT_VARIABLE up)
  set(file $ENV{DESTDIR}${file})
  if(NOT file MATCHES "(\\.so|/bin/pirc-[a-z]+)$")
    continue()
  elseif(file MATCHES "libpirc_cxx")
    patch(${file} --remove-rpath)
    continue()
  endif()
  set(root $ORIGIN/${up})
  set(paths ${root}/lib:${root}/lib/pirc)
  if(file MATCHES "libpirc_cuda")
    # In a wheel, NVIDIA's packages are beside this one.
    string(APPEND paths :${root}/../nvidia/cu13/lib:${root}/../nvidia/cudnn/lib)
  endif()
  if(file MATCHES "/lib/pirc/([^/]+)$")
    patch(${file} --set-soname ${CMAKE_MATCH_1})
  endif()
  patch(${file} --rename-dynamic-symbols ${symbol_map})
  patch(${file} --replace-needed libstdc++.so.6 libpirc_cxx.so ${renames})
  patch(${file} --set-rpath ${paths})
endforeach()
