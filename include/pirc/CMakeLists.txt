# Each file in Dialect/PdOp/Ops is a family with generated files of its own, so
# that editing one spares the others.
file(GLOB families CONFIGURE_DEPENDS Dialect/PdOp/Ops/*.td)
foreach(source ${families})
  cmake_path(GET source STEM family)
  set(stem Dialect/PdOp/${family}Ops)
  pirc_tablegen_family(${MLIR_TABLEGEN} pirc-tblgen ${source} ${family})
  configure_file(Dialect/PdOp/FamilyOps.h.in ${stem}.h)
  configure_file(Dialect/PdOp/FamilyOps.cpp.in ${stem}.cpp)
  list(APPEND family_sources ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp)
  string(APPEND family_includes "include \"pirc/Dialect/PdOp/Ops/${family}.td\"\n")
  string(APPEND family_macros "PIRC_FAMILY(${family})\n")
endforeach()
set(PIRC_FAMILY_SOURCES ${family_sources} PARENT_SCOPE)

file(CONFIGURE OUTPUT Families.td CONTENT "${family_includes}")
file(CONFIGURE OUTPUT Families.inc CONTENT "${family_macros}#undef PIRC_FAMILY\n")
pirc_tablegen(pirc-tblgen ${CMAKE_CURRENT_BINARY_DIR}/Families.td
  Meta/Schemas.cpp.inc -gen-op-schemas)
pirc_tablegen(pirc-tblgen ${CMAKE_CURRENT_BINARY_DIR}/Families.td
  Meta/Fusible.inc -gen-fusible-ops)

# Generates <output>.h.inc and <output>.cpp.inc.
macro(pirc_tablegen_pair source output kind)
  pirc_tablegen(${MLIR_TABLEGEN} ${source} ${output}.h.inc -gen-${kind}-decls ${ARGN})
  pirc_tablegen(${MLIR_TABLEGEN} ${source} ${output}.cpp.inc -gen-${kind}-defs ${ARGN})
endmacro()

pirc_tablegen_pair(Dialect/PdOp/PdOpBase.td Dialect/PdOp/PdOpDialect dialect)
pirc_tablegen_pair(Dialect/PdOp/PdOpBase.td Dialect/PdOp/Interfaces op-interface)
pirc_tablegen_pair(Dialect/PdOp/PdOpBase.td Dialect/PdOp/PdOpTypes typedef -typedefs-dialect=pd_op)
pirc_tablegen_pair(Dialect/PdOp/StructureOps.td Dialect/PdOp/StructureOps op)

set(phi Dialect/PhiKernel/PhiKernel)
pirc_tablegen_pair(${phi}.td ${phi}Dialect dialect -dialect=phi_kernel)
pirc_tablegen_pair(${phi}.td ${phi}Attrs attrdef -attrdefs-dialect=phi_kernel)
pirc_tablegen_pair(${phi}.td ${phi}Ops op)

foreach(folder Dialect/PdOp Dialect/PhiKernel Conversion)
  cmake_path(GET folder FILENAME name)
  pirc_tablegen(${MLIR_TABLEGEN} ${folder}/Passes.td ${folder}/Passes.h.inc
    -gen-pass-decls -name ${name})
endforeach()

add_custom_target(PircGenerated DEPENDS ${PIRC_GENERATED})
