# Finds the libraries in any prefix: the pinned toolchain's, a distribution's, or a sysroot.
# Generators are found apart from their libraries, as a cross build runs the host's.

find_library(MLIR_IR_ARCHIVE libMLIRIR.a PATH_SUFFIXES llvm-21/lib REQUIRED)
cmake_path(GET MLIR_IR_ARCHIVE PARENT_PATH LLVM_LIBRARY_DIR)
cmake_path(GET LLVM_LIBRARY_DIR PARENT_PATH LLVM_PREFIX)
file(STRINGS ${LLVM_PREFIX}/include/llvm/Config/llvm-config.h version REGEX "LLVM_VERSION_MAJOR")
if(NOT version MATCHES " 21$")
  message(FATAL_ERROR "pirc needs MLIR 21, and ${LLVM_PREFIX} has another")
endif()
find_program(MLIR_TABLEGEN NAMES mlir-tblgen-21 mlir-tblgen NAMES_PER_DIR REQUIRED)

find_library(PROTOBUF_C_LIBRARY protobuf-c REQUIRED)
file(REAL_PATH ${PROTOBUF_C_LIBRARY} protobuf_c)
# Debian's soname has a version, and conda-forge's has none.
string(REGEX MATCH "libprotobuf-c\\.so(\\.[0-9]+)?" protobuf_c_soname ${protobuf_c})
find_path(PROTOBUF_C_INCLUDE_DIR protobuf-c/protobuf-c.h REQUIRED)
add_library(protobuf-c::protobuf-c SHARED IMPORTED)
set_target_properties(protobuf-c::protobuf-c PROPERTIES IMPORTED_LOCATION ${protobuf_c}
  IMPORTED_SONAME ${protobuf_c_soname} INTERFACE_INCLUDE_DIRECTORIES ${PROTOBUF_C_INCLUDE_DIR})
find_program(PROTOC protoc REQUIRED)
find_program(PROTOC_GEN_C protoc-gen-c REQUIRED)

find_package(Eigen3 5 REQUIRED CONFIG)
find_package(hwy REQUIRED CONFIG)
find_package(simdjson REQUIRED CONFIG)
find_package(Threads REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
if(PIRC_USE_ONEDNN)
  find_package(dnnl 3.13 REQUIRED CONFIG)
endif()
