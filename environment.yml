name: pirc
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Compilers and build tools
  - clangxx=21.1.8
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.28
  - lld=21.1.8
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - patchelf=0.19.2
  - xz=5.8.3
  # Libraries
  - mlir=21.1.8
  - llvmdev=21.1.8
  - onednn=3.13.4=threadpool*
  - libhwy=1.4.0
  - simdjson=4.6.11
  - protobuf-c=1.5.2
  - eigen=5.0.1
  - dlpack=1.3
  - nanobind=2.12.0
  - libxml2-devel=2.15.4
  - zlib=1.3.2
  - zstd=1.5.7
  # Tests
  - gtest=1.18.0
  - lit=22.1.1
  - llvm-tools=21.1.8
  - python=3.12
  - numpy=2.5.4
  # Linters
  - clang-tools=21.1.8
  - ruff=0.16.9
  - mypy=1.20.0
