add_compile_definitions(PIRC_VERSION="${PROJECT_VERSION}")

file(GLOB opt_sources CONFIGURE_DEPENDS pirc-opt/*.cpp)
add_executable(pirc-opt ${opt_sources})
target_link_libraries(pirc-opt PRIVATE PircCompiler)
pirc_use_mlir(pirc-opt)

file(GLOB run_sources CONFIGURE_DEPENDS pirc-run/*.cpp)
add_executable(pirc-run ${run_sources})
target_link_libraries(pirc-run PRIVATE pirc PircSupport PircLLVM)

set(reference ${PROJECT_BINARY_DIR}/docs/ops.md)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/docs)
add_custom_command(OUTPUT ${reference}
  COMMAND pirc-opt --op-reference -o ${reference}
  DEPENDS pirc-opt)
add_custom_target(op-reference ALL DEPENDS ${reference})
