# The building blocks of pirc's CMake files.

add_library(PircOptions INTERFACE)
target_include_directories(PircOptions INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(PircOptions SYSTEM
  INTERFACE ${PROJECT_BINARY_DIR}/include)
# Integer kernels wrap around, as NumPy's do, and contraction would make the
# portable kernels' results depend on the compiler.
target_compile_options(PircOptions INTERFACE
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
  -fwrapv -ffp-contract=off -ffunction-sections -fdata-sections)
target_link_options(PircOptions INTERFACE LINKER:--gc-sections,--as-needed)

# LLVM's imported targets depend on libLLVM.so, which is 15 times the size of
# what pirc uses of it. So these targets name the archives themselves.
function(pirc_import_archives target)
  add_library(${target} INTERFACE)
  set_target_properties(${target} PROPERTIES ARCHIVES "${ARGN}")
  list(TRANSFORM ARGN REPLACE "(.+)" "${LLVM_LIBRARY_DIR}/lib\\1.a")
  target_link_libraries(${target} INTERFACE "$<LINK_GROUP:RESCAN,${ARGN}>"
    -l:libz.a zstd rt ${CMAKE_DL_LIBS} Threads::Threads)
  target_include_directories(${target} SYSTEM INTERFACE ${LLVM_PREFIX}/include)
  target_link_directories(${target} INTERFACE ${LLVM_LIBRARY_DIR})
  # Code on top of LLVM is never the bottleneck, but compiling it is.
  target_compile_options(${target} INTERFACE -O1)
endfunction()

pirc_import_archives(PircLLVM LLVMTableGen LLVMSupport LLVMDemangle)
pirc_import_archives(PircMLIR
  MLIRAnalysis MLIRAsmParser MLIRBytecodeOpInterface MLIRBytecodeReader
  MLIRBytecodeWriter MLIRCallInterfaces MLIRControlFlowInterfaces
  MLIRDataLayoutInterfaces MLIRFuncDialect MLIRFunctionInterfaces
  MLIRInferTypeOpInterface MLIRIR MLIRLoopLikeInterface MLIRParser MLIRPass
  MLIRPDLDialect MLIRPDLInterpDialect MLIRPDLToPDLInterp MLIRRewrite
  MLIRRewritePDL MLIRSideEffectInterfaces MLIRSubsetOpInterface MLIRSupport
  MLIRTransforms MLIRTransformUtils MLIRUBDialect
  # For the tools.
  MLIRDebug MLIRIRDL MLIRLspServerLib MLIRLspServerSupportLib MLIRObservers
  MLIROptLib MLIRPluginsLib
  LLVMSupport LLVMDemangle)

set(PIRC_TABLEGEN_INCLUDES ${PROJECT_SOURCE_DIR}/include ${LLVM_PREFIX}/include)
include(${CMAKE_CURRENT_LIST_DIR}/TableGen.cmake)

function(pirc_use_mlir target)
  target_link_libraries(${target} PRIVATE PircMLIR)
  target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  set(precompiled ${ARGN} PircPrecompiled)
  list(GET precompiled 0 precompiled)
  target_precompile_headers(${target} REUSE_FROM ${precompiled})
  # The precompiled header is position-independent, so its users must be too.
  target_compile_options(${target} PRIVATE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-fPIC>)
endfunction()

# pirc_precompile(<name> <header>...) precompiles headers for pirc_use_mlir(<target> <name>).
function(pirc_precompile name)
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/Precompiled.cpp)
  target_link_libraries(${name} PRIVATE PircOptions PircMLIR)
  # pip's build takes this from ccache, and with it all that uses it, so it holds what it read.
  # Other builds make their own: one that names a deleted build's files is never up to date.
  if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES ccache AND NOT SKBUILD)
    set_property(TARGET ${name} APPEND PROPERTY CXX_COMPILER_LAUNCHER recache=true)
  endif()
  target_compile_options(${name} PRIVATE
    "SHELL:-Xclang -fno-pch-timestamp" "SHELL:-Xclang -fmodules-embed-all-files")
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

# pirc_library(<name> <folder> [MLIR [PRECOMPILED <name>]] [SOURCES ...] [LINK ...]) makes
# a static library of the .cpp files in a folder.
function(pirc_library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "MLIR" "PRECOMPILED"  "SOURCES;LINK")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} STATIC ${sources} ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC PircOptions ${arg_LINK})
  add_dependencies(${name} PircGenerated)
  set_property(GLOBAL APPEND PROPERTY PIRC_ARCHIVES ${name})
  if(arg_MLIR)
    pirc_use_mlir(${name} ${arg_PRECOMPILED})
  else()
    # Most of a small file's time goes to parsing these.
    target_compile_options(${name} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
    target_precompile_headers(${name} PRIVATE <algorithm> <atomic> <chrono> <cmath>
      <functional> <map> <memory> <mutex> <numeric> <optional> <ranges> <span>
      <sstream> <thread> <variant> <vector>)
  endif()
endfunction()
