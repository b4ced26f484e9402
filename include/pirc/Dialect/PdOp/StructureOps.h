#ifndef PIRC_DIALECT_PDOP_STRUCTUREOPS_H
#define PIRC_DIALECT_PDOP_STRUCTUREOPS_H

#include "pirc/Dialect/PdOp/PdOpDialect.h"

#define GET_OP_CLASSES
#include "pirc/Dialect/PdOp/StructureOps.h.inc"

#endif // PIRC_DIALECT_PDOP_STRUCTUREOPS_H
