#ifndef PIRC_DIALECT_PDOP_PDOPDIALECT_H
#define PIRC_DIALECT_PDOP_PDOPDIALECT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "pirc/Meta/Call.h"

#include <mutex>

#include "pirc/Dialect/PdOp/Interfaces.h.inc"
#include "pirc/Dialect/PdOp/PdOpDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "pirc/Dialect/PdOp/PdOpTypes.h.inc"

namespace pirc::pd {

/// On an argument or a result of the program: the name that users know it by.
inline constexpr llvm::StringLiteral kNameAttr = "pd_op.name";
/// On a program whose types are as Paddle declared them, and may be wrong. The
/// verifier leaves those to the inference pass, which removes the mark.
inline constexpr llvm::StringLiteral kDeclaredTypesAttr =
    "pd_op.declared_types";

/// On a lowered program: the device that it was lowered for.
inline constexpr llvm::StringLiteral kDeviceAttr = "phi_kernel.device";

/// The schema of `pd_op.<name>`, or null.
const OpSchema *lookupSchema(mlir::MLIRContext *context, llvm::StringRef name);
/// The module's one function. Reports an error if there is none, or several.
mlir::func::FuncOp findProgram(mlir::ModuleOp module);
bool hasDeclaredTypes(mlir::Operation *op);
std::string inputName(mlir::func::FuncOp program, unsigned index);
std::string outputName(mlir::func::FuncOp program, unsigned index);

/// What one of a schema's operands is given: a value, none, or a list.
struct OperandGroup : llvm::SmallVector<mlir::Value, 1> {
  OperandGroup() = default;
  OperandGroup(mlir::ValueRange values) : SmallVector(values) {}
  template <std::convertible_to<mlir::Value> T>
  OperandGroup(T given) {
    if (mlir::Value value = given)
      push_back(value);
  }
};
using OperandGroups = llvm::SmallVector<OperandGroup>;

struct NamedValue {
  llvm::StringRef name;
  AttrValue value;
};

/// Adds operands to an op that is being built, with their segment sizes.
void addOperandGroups(mlir::OperationState &state, const OpSchema &schema,
                      llvm::ArrayRef<OperandGroup> groups);
/// Builds an op whose result types its rule gives. Trailing operands and all
/// attributes have their defaults, and optional results are left out.
void buildSchemaOp(mlir::OperationState &state, const OpSchema &schema,
                   llvm::ArrayRef<OperandGroup> groups,
                   llvm::ArrayRef<NamedValue> attrs);
/// How many values each of the schema's operands has.
llvm::SmallVector<int32_t> groupSizesOf(SchemaOp op);
OperandGroups groupOperands(mlir::ValueRange operands,
                            llvm::ArrayRef<int32_t> sizes);
OperandGroups groupsOf(SchemaOp op);
const OperandSpec &specOf(SchemaOp op, unsigned operand);

mlir::ParseResult parseSchemaOp(mlir::OpAsmParser &parser,
                                mlir::OperationState &state,
                                const OpSchema &schema);
void printSchemaOp(mlir::OpAsmPrinter &printer, mlir::Operation *op,
                   const OpSchema &schema);
mlir::LogicalResult verifySchemaOp(mlir::Operation *op);
/// An op may leave a loop that runs no turn only if it cannot fail, and takes
/// next to no memory.
mlir::Speculation::Speculatability speculatabilityOf(mlir::Operation *op);

/// Verifies an op with the rule that also infers and allocates its results.
template <class Op>
struct VerifiedByRule : mlir::OpTrait::TraitBase<Op, VerifiedByRule> {
  // The hook for regions is the one that runs after ODS's own checks.
  static mlir::LogicalResult verifyRegionTrait(mlir::Operation *op) {
    return verifySchemaOp(op);
  }
};

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_PDOPDIALECT_H
