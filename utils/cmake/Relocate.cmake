# Runs at install time. Makes what was just installed find its libraries wherever
# the tree is moved, and run on the system's libstdc++.

foreach(file ${CMAKE_INSTALL_MANIFEST_FILES})
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${folder} OUTPUT_VARIABLE up)
  set(file $ENV{DESTDIR}${file})
  if(IS_SYMLINK ${file} OR NOT file MATCHES "(\\.so[.0-9]*|/bin/pirc-[a-z]+)$")
    continue()
  elseif(file MATCHES "libpirc_cxx")
    execute_process(COMMAND ${patchelf} --remove-rpath ${file} COMMAND_ERROR_IS_FATAL ANY)
    continue()
  endif()
  set(root $ORIGIN/${up})
  set(paths ${root}/lib:${root}/lib/pirc)
  if(file MATCHES "libpirc_cuda")
    # In a wheel, NVIDIA's packages are beside this one.
    string(APPEND paths :${root}/../nvidia/cu13/lib:${root}/../nvidia/cudnn/lib)
  endif()
  execute_process(COMMAND ${patchelf} --replace-needed libstdc++.so.6 libpirc_cxx.so ${file}
    COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${patchelf} --set-rpath ${paths} ${file} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
