// The part of an op's text that pd_op and phi_kernel share:
//
//   (%x, none, [%a, %b]) {strides = [2, 2], dtype = f32}
//
// The schema says how each attribute is read. Defaults are not printed.

#ifndef PIRC_DIALECT_PDOP_SYNTAX_H
#define PIRC_DIALECT_PDOP_SYNTAX_H

#include "pirc/Dialect/PdOp/PdOpDialect.h"

namespace pirc::pd {

struct ParsedArguments {
  llvm::SmallVector<mlir::OpAsmParser::UnresolvedOperand> operands;
  llvm::SmallVector<int32_t> groupSizes;
  mlir::NamedAttrList attrs;
};

mlir::ParseResult parseArguments(mlir::OpAsmParser &parser,
                                 const OpSchema &schema,
                                 ParsedArguments &arguments);
/// Parses `: (types) -> types`, and adds operands and results to `state`.
mlir::ParseResult parseSignature(mlir::OpAsmParser &parser,
                                 const ParsedArguments &arguments,
                                 mlir::OperationState &state);
void printArguments(mlir::OpAsmPrinter &printer, const OpSchema &schema,
                    llvm::ArrayRef<OperandGroup> groups,
                    mlir::DictionaryAttr attrs);

/// With all their digits, where the attribute's own printer keeps six.
void printFloats(mlir::AsmPrinter &printer, llvm::ArrayRef<double> values);

/// Adds the attributes that are absent and have a default.
void addDefaults(mlir::MLIRContext *context, const OpSchema &schema,
                 mlir::NamedAttrList &attrs);
/// Records the sizes, if the schema leaves more than one of them open.
void addGroupSizes(mlir::OperationState &state, const OpSchema &schema,
                   llvm::ArrayRef<int32_t> sizes);
inline constexpr llvm::StringLiteral kGroupSizesAttr = "operandSegmentSizes";

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_SYNTAX_H
