# The installed tree, in two components: Runtime, which is also the wheel's, and
# Development.

set(runtime pirc pirc-opt pirc-run)
if(SKBUILD)
  # A wheel may count only on GCC 8's libraries. No C++ crosses its interface, so it
  # brings a libstdc++ of its own, whose symbols are renamed.
  find_library(LIBSTDCXX libstdc++.so.6 HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
  add_custom_command(OUTPUT libpirc_cxx.so DEPENDS ${LIBSTDCXX}
    COMMAND ${CMAKE_STRIP} ${LIBSTDCXX} -o libpirc_cxx.so)
  add_custom_target(pirc_cxx ALL DEPENDS libpirc_cxx.so)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/libpirc_cxx.so COMPONENT Runtime DESTINATION lib/pirc)

  if(is_x86)
    add_library(pirc_gcc SHARED lib/API/NewerLibgcc/Symbols.cpp)
    set_target_properties(pirc_gcc PROPERTIES CXX_VISIBILITY_PRESET default)
    file(CONFIGURE OUTPUT libgcc.map CONTENT "GCC_3.4 {}; GCC_12.0.0 { __extendhfdf2; local: *; };")
    target_link_options(pirc_gcc PRIVATE -static-libgcc -nostdlib++
      LINKER:--version-script=${PROJECT_BINARY_DIR}/libgcc.map)
    list(APPEND runtime pirc_gcc)
  endif()
else()
  add_library(pirc_cxx SHARED lib/API/NewerLibstdcxx/Symbols.cpp)
  set_target_properties(pirc_cxx PROPERTIES CXX_VISIBILITY_PRESET default)
  # A symbol is found wherever it is, but its version must be one that this defines.
  foreach(minor RANGE 1 30)
    string(APPEND versions "GLIBCXX_3.4.${minor} {}; CXXABI_1.3.${minor} {};\n")
  endforeach()
  string(REPLACE "1.3.15 {}" "1.3.15 { __cxa_call_terminate; }" versions "${versions}")
  file(CONFIGURE OUTPUT libstdcxx.map CONTENT
    "${versions} GLIBCXX_3.4 {}; CXXABI_1.3 {}; GLIBCXX_3.4.31 { *_M_replace_cold*; local: *; };")
  target_link_options(pirc_cxx PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/libstdcxx.map)
  list(APPEND runtime pirc_cxx)
endif()
if(TARGET pirc_cuda)
  list(APPEND runtime pirc_cuda)
endif()
# All but the tests and the benchmarks.
add_custom_target(product)
add_dependencies(product ${runtime} _core op-reference)
install(TARGETS ${runtime} COMPONENT Runtime RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
# Each gets a name of pirc's own: a process may have another build of it, as Paddle has of oneDNN.
set(bundled hwy::hwy hwy::hwy_contrib protobuf-c::protobuf-c simdjson::simdjson)
if(PIRC_USE_ONEDNN)
  list(APPEND bundled DNNL::dnnl)
  set(onednn $<TARGET_FILE:DNNL::dnnl>)
  set(PIRC_OPTIONAL_LIBRARIES dnnl)
endif()
foreach(library ${bundled})
  string(REGEX REPLACE ".*::(.*)" "libpirc_\\1.so" name ${library})
  install(PROGRAMS $<TARGET_FILE:${library}> RENAME ${name} COMPONENT Runtime DESTINATION lib/pirc)
  list(APPEND renames --replace-needed $<TARGET_SONAME_FILE_NAME:${library}> ${name})
endforeach()
find_program(PATCHELF patchelf REQUIRED)
install(CODE "
  set(patchelf \"${PATCHELF}\")
  set(nm \"${CMAKE_NM}\")
  set(onednn \"${onednn}\")
  set(is_x86 ${is_x86})
  set(libstdcxx \"${LIBSTDCXX}\")
  set(symbol_map \"${PROJECT_BINARY_DIR}/renamed-symbols.txt\")
  set(renames ${renames})" COMPONENT Runtime)
install(SCRIPT utils/cmake/Relocate.cmake COMPONENT Runtime)

get_property(archives GLOBAL PROPERTY PIRC_ARCHIVES)
get_target_property(PIRC_MLIR_ARCHIVES PircMLIR ARCHIVES)
set(PIRC_TOOLCHAIN ${LLVM_PREFIX})
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Development)
install(TARGETS ${archives} DESTINATION lib/pirc)
install(TARGETS pirc-tblgen DESTINATION libexec)
install(TARGETS pirc-lsp-server DESTINATION bin)
set_target_properties(pirc-tblgen pirc-lsp-server PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
install(DIRECTORY include/pirc ${PROJECT_BINARY_DIR}/include/pirc ${DLPACK_INCLUDE_DIR}/dlpack
  DESTINATION include FILES_MATCHING REGEX "\\.(h|inc|td|in)$")

include(CMakePackageConfigHelpers)
write_basic_package_version_file(pircConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(utils/cmake/pircConfig.cmake.in pircConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pircConfig.cmake ${PROJECT_BINARY_DIR}/pircConfigVersion.cmake
  utils/cmake/TableGen.cmake DESTINATION lib/cmake/pirc)
