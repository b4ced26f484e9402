# Runs at install time. Makes what was just installed find its libraries wherever
# the tree is moved, and run on systems older than the toolchain.

function(patch file)
  execute_process(COMMAND ${patchelf} ${ARGN} ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Symbols are renamed too, or another build's would be bound in their place.
function(rename_symbols library pattern)
  execute_process(COMMAND ${nm} --dynamic --defined-only --format=just-symbols ${library}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "@[^\n]*" "" symbols "${symbols}")
  string(REGEX MATCHALL "[^\n]+" symbols "${symbols}")
  list(FILTER symbols INCLUDE REGEX ${pattern})
  list(REMOVE_DUPLICATES symbols)
  list(TRANSFORM symbols REPLACE ".+" "\\0 pirc_\\0\n")
  file(APPEND ${symbol_map} ${symbols})
endfunction()

# A version that the wheel itself defines must not read as a need of the system. Its
# definition and its uses keep the hash that they share, and the name keeps its length.
function(rename_versions file old new)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C
    sed --null-data --in-place -E "s/^${old}([0-9.]+)$/${new}\\1/" ${file}
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(WRITE ${symbol_map} "")
if(onednn)
  rename_symbols(${onednn} dnnl)
endif()
if(libstdcxx)
  rename_symbols(${libstdcxx} "^(_Z|__)")
endif()

foreach(file ${CMAKE_INSTALL_MANIFEST_FILES})
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${folder} OUTPUT_VARIABLE up)
  set(file $ENV{DESTDIR}${file})
  if(NOT file MATCHES "(\\.so|/bin/pirc-[a-z]+)$")
    continue()
  endif()
  if(libstdcxx)
    rename_versions(${file} GLIBCXX_ PIRCCXX_)
    rename_versions(${file} CXXABI_ PIRABI_)
    if(is_x86 AND file MATCHES "libpirc_(hwy|gcc)")
      rename_versions(${file} GCC_12 PIR_12)
    endif()
  endif()
  if(file MATCHES "/lib/libpirc_(cxx|gcc)\\.so$")
    patch(${file} --remove-rpath)
    continue()
  endif()
  set(root $ORIGIN/${up})
  set(paths ${root}/lib:${root}/lib/pirc)
  if(file MATCHES "libpirc_cuda")
    # In a wheel, NVIDIA's packages are beside this one.
    string(APPEND paths :${root}/../nvidia/cu13/lib:${root}/../nvidia/cudnn/lib)
    # They load further libraries by name, which only an RPATH reaches, not a RUNPATH.
    list(APPEND paths --force-rpath)
  endif()
  if(file MATCHES "/lib/pirc/([^/]+)$")
    patch(${file} --set-soname ${CMAKE_MATCH_1})
  endif()
  if(libstdcxx AND is_x86 AND file MATCHES "libpirc_hwy")
    patch(${file} --replace-needed libgcc_s.so.1 libpirc_gcc.so)
  endif()
  if(onednn OR libstdcxx)
    patch(${file} --rename-dynamic-symbols ${symbol_map})
  endif()
  patch(${file} --replace-needed libstdc++.so.6 libpirc_cxx.so ${renames})
  patch(${file} --set-rpath ${paths})
endforeach()
