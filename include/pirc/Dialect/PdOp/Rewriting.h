// What the passes on pd_op have in common.

#ifndef PIRC_DIALECT_PDOP_REWRITING_H
#define PIRC_DIALECT_PDOP_REWRITING_H

#include "mlir/IR/PatternMatch.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/Locations.h"
#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Runtime/Target.h"

namespace pirc::pd {

/// Creates an op of any kind. `attrs` may hold more than the schema has. Of
/// `results`, only the number and which are `none` matter.
SchemaOp createOp(mlir::OpBuilder &builder, mlir::Location loc,
                  const OpSchema &schema, llvm::ArrayRef<OperandGroup> groups,
                  llvm::ArrayRef<mlir::NamedAttribute> attrs,
                  mlir::TypeRange results = {});
/// A copy of `op` on other operands, with the types that follow from them.
SchemaOp recreate(mlir::OpBuilder &builder, mlir::Location loc, SchemaOp op,
                  mlir::ValueRange operands,
                  llvm::ArrayRef<NamedValue> changes = {});

/// These do nothing where nothing is to do, and fold on constants.
mlir::Value castTo(mlir::OpBuilder &builder, mlir::Location loc,
                   mlir::Value value, DType dtype);
mlir::Value reshapeTo(mlir::OpBuilder &builder, mlir::Location loc,
                      mlir::Value value, const Dims &shape);

/// Whether an operand follows its op's layout, as weights and parameters do
/// not.
inline bool isImage(SchemaOp op, unsigned index) {
  Role role = specOf(op, index).role;
  return role == Role::Data || role == Role::Other;
}

/// Moves the builder to just before `user`, or before the if or while that
/// holds it if `value` comes from outside. What is made of `value` there is
/// available to every later user, and is not made again in each iteration.
void moveOutOfRegions(mlir::OpBuilder &builder, mlir::Value value,
                      mlir::Operation *user);
/// The program's ops, each before those in its regions.
llvm::SmallVector<mlir::Operation *> opsInOrder(mlir::func::FuncOp program);

/// From a pass's options. Reports one that names nothing.
mlir::FailureOr<Target> parseTarget(mlir::Operation *op, llvm::StringRef device,
                                    llvm::StringRef isa = "host");

/// Erases dead ops, and infers types again.
mlir::LogicalResult cleanUp(mlir::func::FuncOp program);

/// Applies patterns, from the top of the program down, until none matches.
/// Infers types first if they are only declared, and again after a change.
mlir::LogicalResult applyPatterns(mlir::func::FuncOp program,
                                  mlir::RewritePatternSet &&patterns);
/// A pattern on every op that has a schema.
using SchemaRewrite = mlir::LogicalResult(SchemaOp, mlir::PatternRewriter &);
void addSchemaPattern(mlir::RewritePatternSet &patterns, SchemaRewrite *rewrite,
                      mlir::PatternBenefit benefit = 1);
/// Adds a pattern under the name that remarks and statistics give it. It should
/// call `notifyMatchFailure` where an op looks like a candidate, and is none.
template <class Op>
void addPattern(mlir::RewritePatternSet &patterns, llvm::StringLiteral name,
                mlir::LogicalResult (*rewrite)(Op, mlir::PatternRewriter &),
                mlir::PatternBenefit benefit = 1) {
  if constexpr (std::is_same_v<Op, SchemaOp>)
    addSchemaPattern(patterns, rewrite, benefit);
  else
    patterns.add(rewrite, benefit);
  patterns.getNativePatterns().back()->setDebugName(name);
}
/// Replaces an op on constants with its results, unless they are too large.
SchemaRewrite foldConstants;
/// The same as a pattern, with one budget for all of `program`.
void addFoldingPattern(mlir::RewritePatternSet &patterns,
                       mlir::func::FuncOp program);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_REWRITING_H
