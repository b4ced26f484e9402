# Cross-builds with the pinned toolchain's compiler, against what `sysroot` has unpacked.

include(${CMAKE_CURRENT_LIST_DIR}/../cmake/Toolchain.cmake)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT ${root}build-aarch64/sysroot)
foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_TARGET aarch64-linux-gnu)
  set(CMAKE_${language}_FLAGS_INIT "--no-default-config --gcc-toolchain=${CMAKE_SYSROOT}/usr")
endforeach()
set(CMAKE_CROSSCOMPILING_EMULATOR ${root}build-aarch64/qemu/usr/bin/qemu-aarch64 -L ${CMAKE_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
# Python's stable ABI is the same on both machines, so the host's headers serve.
set(Python_INCLUDE_DIR ${root}.toolchain/include/python3.12)
set(nanobind_DIR ${root}.toolchain/lib/python3.12/site-packages/nanobind/cmake)
