# The C and C++ libraries' headers for AArch64, for compile-kernels.
name: pirc-aarch64-headers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - sysroot_linux-aarch64=2.28
  - libstdcxx-devel_linux-aarch64=14.3.0
