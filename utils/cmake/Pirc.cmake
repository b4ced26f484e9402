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
  list(TRANSFORM ARGN REPLACE "(.+)" "${LLVM_LIBRARY_DIR}/lib\\1.a")
  target_link_libraries(${target} INTERFACE "$<LINK_GROUP:RESCAN,${ARGN}>"
    z zstd rt ${CMAKE_DL_LIBS} Threads::Threads)
  target_include_directories(${target} SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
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
  MLIRRewritePDL MLIRSideEffectInterfaces MLIRSupport MLIRTransforms
  MLIRTransformUtils MLIRUBDialect LLVMSupport LLVMDemangle)

# pirc_tablegen(<tool> <source.td> <output> <flags>...) generates a file under
# the build tree's include/pirc, and appends it to PIRC_GENERATED.
function(pirc_tablegen tool source output)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY ${PROJECT_BINARY_DIR}/include/pirc)
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${output}
    COMMAND ${tool} ${ARGN} ${source} -o ${output} -d ${output}.d
            -I ${PROJECT_SOURCE_DIR}/include -I ${MLIR_INCLUDE_DIRS}
            --write-if-changed
    DEPENDS ${tool} ${source}
    DEPFILE ${output}.d)
  set(PIRC_GENERATED ${PIRC_GENERATED} ${output} PARENT_SCOPE)
endfunction()

function(pirc_use_mlir target)
  target_link_libraries(${target} PRIVATE PircMLIR)
  target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  target_precompile_headers(${target} REUSE_FROM PircPrecompiled)
  # The precompiled header is position-independent, so its users must be too.
  target_compile_options(${target} PRIVATE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-fPIC>)
endfunction()

# pirc_library(<name> <folder> [MLIR] [SOURCES ...] [LINK ...]) makes a static
# library of the .cpp files in a folder.
function(pirc_library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "MLIR" "" "SOURCES;LINK")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} STATIC ${sources} ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC PircOptions ${arg_LINK})
  add_dependencies(${name} PircGenerated)
  if(arg_MLIR)
    pirc_use_mlir(${name})
  endif()
endfunction()
