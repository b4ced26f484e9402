// The types of tensor arrays, which follow from what is written to them.

#ifndef PIRC_DIALECT_PDOP_ARRAYS_H
#define PIRC_DIALECT_PDOP_ARRAYS_H

#include "pirc/Dialect/PdOp/PdOpDialect.h"

namespace pirc::pd {

/// The type of an array that holds what either of these does.
ArrayType joinArrays(ArrayType a, ArrayType b);
/// The type of a tensor or of an array, as errors spell it.
std::string describe(mlir::Type type);

/// The op's result types, as its operands' types settle them. Throws an
/// `Error`.
llvm::SmallVector<mlir::Type> refinedTypesOf(ArrayOpInterface op);

/// Gives its type to every value that comes from a `create_array`, whatever it
/// was declared as, and to what is read from those. Unlike inference, this
/// takes other tensors' types as they stand. An array that is returned is left
/// out, with a warning.
mlir::LogicalResult typeArrays(mlir::func::FuncOp program);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_ARRAYS_H
