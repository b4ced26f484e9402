# These layers see no MLIR.
pirc_library(PircSupport Support LINK ${CMAKE_DL_LIBS})
pirc_library(PircMeta Meta LINK PircSupport)
pirc_library(PircRuntime Runtime LINK PircMeta Threads::Threads ${CMAKE_DL_LIBS})
pirc_library(PircPortableKernels Kernels/CPU LINK PircRuntime)
pirc_library(PircSimdKernels Kernels/SIMD LINK PircPortableKernels hwy::hwy)
add_subdirectory(Kernels/CUDA)
pirc_library(PircKernels Kernels LINK PircSimdKernels PircCudaKernels)
if(PIRC_USE_ONEDNN)
  pirc_library(PircOneDnnKernels Kernels/OneDNN LINK PircSimdKernels DNNL::dnnl)
  target_link_libraries(PircKernels PUBLIC PircOneDnnKernels)
  target_compile_definitions(PircKernels PRIVATE PIRC_HAS_ONEDNN)
  set_property(SOURCE Kernels/SIMD/Simd.cpp PROPERTY COMPILE_DEFINITIONS PIRC_HAS_ONEDNN)
endif()
pirc_library(PircInterpreter Interpreter/Run LINK PircRuntime)
target_link_libraries(PircPortableKernels PRIVATE Eigen3::Eigen hwy::hwy_contrib)
target_link_libraries(PircRuntime PRIVATE Eigen3::Eigen)
target_compile_options(PircMeta PRIVATE -O1)
target_compile_options(PircPortableKernels PRIVATE -O2)
# Checking each complex product for infinities would double the time of an FFT.
set_property(SOURCE Kernels/CPU/Fourier.cpp PROPERTY COMPILE_OPTIONS -fcx-limited-range)
set_property(SOURCE Kernels/CPU/Fourier.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
# Highway includes each file once per instruction set. These few are enough:
# AVX-512 with and without bf16 instructions, AVX2, and the baseline; or NEON.
target_include_directories(PircSimdKernels PRIVATE Kernels/SIMD)
target_compile_options(PircSimdKernels PRIVATE -fno-math-errno)
# A loop that asks to be vectorised cannot be at -O1, or under a sanitizer.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES -O3)
  target_compile_options(PircSimdKernels PRIVATE -Wno-pass-failed)
endif()
# In a unity build, it is the joined file that Highway includes again.
set(again "#undef HWY_TARGET_INCLUDE\n#define HWY_TARGET_INCLUDE __BASE_FILE__")
set_target_properties(PircSimdKernels PROPERTIES UNITY_BUILD_BATCH_SIZE 12
  UNITY_BUILD_CODE_BEFORE_INCLUDE "${again}\n#include <hwy/foreach_target.h>"
  UNITY_BUILD_CODE_AFTER_INCLUDE "${again}")
set_property(SOURCE Kernels/SIMD/Simd.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT PIRC_SANITIZE)
  set(avx512 "HWY_AVX3_ZEN4|HWY_AVX3|")
endif()
target_compile_definitions(PircSimdKernels PRIVATE
  "HWY_DISABLED_TARGETS=(~(${avx512}HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128))")

# These do.
file(CONFIGURE OUTPUT Precompiled.cpp CONTENT "")
set(mlir_headers
  <mlir/Bytecode/BytecodeOpInterface.h> <mlir/Dialect/Func/IR/FuncOps.h> <mlir/IR/Builders.h>
  <mlir/IR/BuiltinOps.h> <mlir/IR/DialectResourceBlobManager.h> <mlir/IR/OpImplementation.h>
  <mlir/Interfaces/InferTypeOpInterface.h>
  <mlir/IR/PatternMatch.h> <mlir/Pass/Pass.h> <mlir/Transforms/GreedyPatternRewriteDriver.h>
  <llvm/ADT/StringExtras.h> <llvm/ADT/TypeSwitch.h>)
pirc_precompile(PircPrecompiled ${mlir_headers})
# Parsing these families' classes would be most of a rewrite's time.
set(op_headers Activation Binary Creation Index Linear Math Movement Norm Reduce View)
list(TRANSFORM op_headers REPLACE ".+" "<pirc/Dialect/PdOp/\\0Ops.h>")
pirc_precompile(PircPrecompiledOps ${mlir_headers} ${op_headers})
add_dependencies(PircPrecompiledOps PircGenerated)

pirc_library(PircPdOp Dialect/PdOp/IR MLIR SOURCES ${PIRC_FAMILY_SOURCES}
  LINK PircKernels)
# Decomposition applies gradient rules, and differentiation decomposes.
file(GLOB gradients CONFIGURE_DEPENDS Dialect/PdOp/Gradients/*.cpp)
pirc_library(PircPdOpTransforms Dialect/PdOp/Transforms MLIR PRECOMPILED PircPrecompiledOps
  SOURCES ${gradients} LINK PircPdOp)
pirc_library(PircPhiKernel Dialect/PhiKernel MLIR LINK PircPdOp)
pirc_library(PircConversion Conversion MLIR LINK PircPdOpTransforms PircPhiKernel)
pirc_library(PircPaddle Paddle MLIR LINK PircPdOpTransforms simdjson::simdjson)
# Its files use the namespaces of both Paddle and MLIR, whose names are the same.
set_target_properties(PircPaddle PROPERTIES UNITY_BUILD OFF)
add_subdirectory(Paddle/Legacy)
pirc_library(PircCompiler API MLIR LINK PircConversion PircPaddleLegacy)
pirc_library(PircInterpreterBuild Interpreter MLIR LINK PircInterpreter PircConversion)

# The library that deployers link. It exports pirc's interface and hides MLIR.
pirc_library(PircLibrary API/Library MLIR LINK PircCompiler PircInterpreterBuild)
add_library(pirc SHARED ${CMAKE_CURRENT_BINARY_DIR}/Precompiled.cpp)
target_include_directories(pirc INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(pirc PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,PircLibrary>)
target_link_options(pirc PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/API/Library/exports.map)
