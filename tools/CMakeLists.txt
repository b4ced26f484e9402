add_compile_definitions(PIRC_VERSION="${PROJECT_VERSION}")

# Each tool's work is a library, so that others can build theirs from it.
pirc_library(PircOptMain pirc-opt MLIR LINK PircCompiler)
add_executable(pirc-opt pirc-opt.cpp)
target_link_libraries(pirc-opt PRIVATE PircOptMain)
pirc_use_mlir(pirc-opt)

add_executable(pirc-lsp-server pirc-lsp-server.cpp)
target_link_libraries(pirc-lsp-server PRIVATE PircCompiler)
pirc_use_mlir(pirc-lsp-server)

pirc_library(PircRunMain pirc-run LINK PircSupport PircLLVM)
add_executable(pirc-run pirc-run.cpp)
target_link_libraries(pirc-run PRIVATE PircRunMain pirc)

set(reference ${PROJECT_BINARY_DIR}/docs/ops.md)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/docs)
add_custom_command(OUTPUT ${reference}
  COMMAND pirc-opt --op-reference -o ${reference}
  DEPENDS pirc-opt)
add_custom_target(op-reference ALL DEPENDS ${reference})

add_subdirectory(python)
