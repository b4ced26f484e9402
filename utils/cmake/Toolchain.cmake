# Builds with the pinned toolchain, and installs that first if it must.

cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)
execute_process(COMMAND ${root}utils/toolchain COMMAND_ERROR_IS_FATAL ANY)
list(PREPEND CMAKE_PREFIX_PATH ${root}.toolchain)
set(CMAKE_C_COMPILER ${root}.toolchain/bin/clang)
set(CMAKE_CXX_COMPILER ${root}.toolchain/bin/clang++)
set(CMAKE_CXX_COMPILER_LAUNCHER ${root}.toolchain/bin/ccache base_dir=${root}
  sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime)
set(CMAKE_LINKER_TYPE LLD)
