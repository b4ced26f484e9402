#ifndef PIRC_DIALECT_PHIKERNEL_ALIASANALYSIS_H
#define PIRC_DIALECT_PHIKERNEL_ALIASANALYSIS_H

#include "mlir/IR/Operation.h"

namespace pirc::phi {

/// Whether the op is an optimiser's step on the CPU, all of whose results are
/// only stored as state.
bool onlyUpdatesState(mlir::Operation *op);
/// The first of the steps of that kind that end a program, or null. They are
/// its *commit*: nothing can fail once they start, so they may overwrite the
/// state.
mlir::Operation *commitOf(mlir::Block &program);
/// Whether the operand is a parameter that its op, which must be in the commit,
/// replaces with the result that would take its memory.
bool isReplacedByCommit(mlir::OpOperand &operand);

/// Which values of a lowered program share memory, and how long each is read.
/// It serves both the inplace pass and the memory plan.
///
/// Memory belongs to a *root*. A view shares its operand's root, and the result
/// of an if or a while may be any of the values that flow into it. A loop's
/// arguments are roots, because a loop owns what it carries: the interpreter
/// copies a carried value that is shared before it lets it be overwritten.
class AliasAnalysis {
public:
  explicit AliasAnalysis(mlir::Operation *program);

  /// Whether the op's result is its first operand's memory.
  static bool isView(mlir::Operation *op);

  /// The value itself, or what it is a view of.
  mlir::Value rootOf(mlir::Value value) const;
  /// The last op in the value's block that names it, itself or in a region;
  /// null if there is none.
  mlir::Operation *lastUserOf(mlir::Value value) const {
    return lastUsers.lookup(value);
  }
  /// Null if the operand's memory is the program's own, and nothing reads it
  /// after the operand's op. Otherwise, the rest of "The operand ...".
  const char *whyStillNeeded(mlir::OpOperand &operand) const;
  bool mayAlias(mlir::Value a, mlir::Value b) const;

private:
  void visit(mlir::Operation *op);
  void flow(mlir::ValueRange sources, mlir::Operation *target);
  void markUse(llvm::DenseMap<mlir::Value, mlir::Operation *> &uses,
               mlir::Value value, mlir::Operation *user);
  llvm::SmallVector<mlir::Value> possibleRootsOf(mlir::Value value) const;

  llvm::DenseMap<mlir::Value, mlir::Value> viewRoots;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value>> mergedRoots;
  llvm::DenseMap<mlir::Value, mlir::Operation *> lastUsers, lastReaders;
  mlir::Operation *commit = nullptr;
};

} // namespace pirc::phi

#endif // PIRC_DIALECT_PHIKERNEL_ALIASANALYSIS_H
