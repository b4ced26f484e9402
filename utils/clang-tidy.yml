# From version 22, clang-tidy skips system headers, such as MLIR's, which makes it three times
# as fast. It cannot share an environment with LLVM 21.
name: pirc-tidy
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clang-22=22.1.5 # For its built-in headers.
