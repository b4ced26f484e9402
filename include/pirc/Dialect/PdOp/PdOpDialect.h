#ifndef PIRC_DIALECT_PDOP_PDOPDIALECT_H
#define PIRC_DIALECT_PDOP_PDOPDIALECT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "pirc/Meta/Call.h"

#include <mutex>

namespace pirc::pd {
class Backward;
} // namespace pirc::pd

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

/// On an op: no gradient passes through its results. On a parameter: it is not
/// trained unless it is asked for by name.
inline constexpr llvm::StringLiteral kStopGradientAttr = "pd_op.stop_gradient";
/// On a program that a session saved: how many seeds its random ops had drawn,
/// on the CPU and on the GPU.
inline constexpr llvm::StringLiteral kSeedsDrawnAttr = "pd_op.seeds_drawn";

/// On a lowered program: the device that it was lowered for.
inline constexpr llvm::StringLiteral kDeviceAttr = "phi_kernel.device";

/// Whether the two types could describe the same tensor, or the same array.
bool areCompatibleTypes(mlir::Type a, mlir::Type b);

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
/// Applies the rule. `types` comes in empty, or says which results are wanted.
/// Reports a refusal at `loc`, if there is one.
mlir::LogicalResult refineSchemaTypes(mlir::OperationName name,
                                      const OpSchema &schema,
                                      std::optional<mlir::Location> loc,
                                      mlir::ValueRange operands,
                                      mlir::DictionaryAttr attrs,
                                      llvm::SmallVectorImpl<mlir::Type> &types);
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

/// `InferTypeOpInterface` and the verifier, from the rule that also allocates
/// the op's results. The interface's own verifier would refuse declared types.
template <class Op>
struct VerifiedByRule : mlir::InferTypeOpInterface::Trait<Op> {
  static mlir::LogicalResult
  refineReturnTypes(mlir::MLIRContext *context,
                    std::optional<mlir::Location> loc,
                    mlir::ValueRange operands, mlir::DictionaryAttr attrs,
                    mlir::OpaqueProperties, mlir::RegionRange,
                    llvm::SmallVectorImpl<mlir::Type> &types) {
    return refineSchemaTypes({Op::getOperationName(), context}, Op::getSchema(),
                             loc, operands, attrs, types);
  }
  template <class... Arguments>
  static mlir::LogicalResult inferReturnTypes(Arguments &&...arguments) {
    return refineReturnTypes(arguments...);
  }
  static bool isCompatibleReturnTypes(mlir::TypeRange a, mlir::TypeRange b) {
    return llvm::equal(a, b, areCompatibleTypes);
  }
  // The hook for regions is the one that runs after ODS's own checks.
  static mlir::LogicalResult verifyRegionTrait(mlir::Operation *op) {
    return verifySchemaOp(op);
  }
};

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_PDOPDIALECT_H
