# These look for .td files in PIRC_TABLEGEN_INCLUDES, and append what they
# generate to PIRC_GENERATED.

# pirc_tablegen(<tool> <source.td> <output> <flags>...) generates a file under
# the build tree's include/pirc.
function(pirc_tablegen tool source output)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY ${PROJECT_BINARY_DIR}/include/pirc)
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM PIRC_TABLEGEN_INCLUDES PREPEND -I)
  add_custom_command(OUTPUT ${output}
    COMMAND ${tool} ${ARGN} ${source} -o ${output} -d ${output}.d
            ${PIRC_TABLEGEN_INCLUDES} --write-if-changed
    DEPENDS ${tool} ${source}
    DEPFILE ${output}.d)
  set(PIRC_GENERATED ${PIRC_GENERATED} ${output} PARENT_SCOPE)
endfunction()

# Generates one family's op classes, and the structs that its rules and kernels take.
macro(pirc_tablegen_family mlir_tblgen pirc_tblgen source family)
  pirc_tablegen(${mlir_tblgen} ${source} Dialect/PdOp/${family}Ops.h.inc -gen-op-decls)
  pirc_tablegen(${mlir_tblgen} ${source} Dialect/PdOp/${family}Ops.cpp.inc -gen-op-defs)
  pirc_tablegen(${pirc_tblgen} ${source} Meta/${family}Ops.h -gen-op-views)
endmacro()
