#ifndef PIRC_LIB_PADDLE_VARIABLES_H
#define PIRC_LIB_PADDLE_VARIABLES_H

#include "mlir/IR/Builders.h"
#include "pirc/Paddle/Program.h"
#include "llvm/ADT/MapVector.h"

#include <unordered_map>

namespace pirc::paddle {

/// Paddle's values name variables, which in-place ops overwrite. This tracks
/// the SSA value that each variable holds now, as a program is imported in
/// order.
class Variables {
public:
  using Variable = unsigned;
  /// What an id names: one variable, or a list of them.
  struct Entry {
    llvm::SmallVector<Variable, 1> variables;
    bool isList = false;
  };
  /// The variables from outside a region that it wrote, and their last values.
  using Writes = llvm::MapVector<Variable, mlir::Value>;

  /// No two variables may be given the same value.
  Variable create(mlir::Value value);
  void define(int64_t id, const Entry &entry);
  void define(int64_t id, mlir::Value value) { define(id, {{create(value)}}); }
  /// These count as a use of the variables, and throw if `id` is not defined.
  const Entry &entryOf(int64_t id);
  Variable variableOf(int64_t id);
  mlir::Value valueOf(int64_t id) { return held(variableOf(id)); }
  mlir::Value held(Variable variable) const { return all[variable].value; }
  bool has(int64_t id) const { return entries.contains(id); }
  /// As `entryOf`, for an id that is defined, without counting as a use.
  const Entry &peek(int64_t id) const { return entries.at(id).first; }
  /// The values under `id`, if nothing has used it.
  llvm::SmallVector<mlir::Value> unusedValuesOf(int64_t id) const;

  /// From now on, a write to either variable reaches both.
  void share(Variable variable, Variable source);
  /// Overwrites a variable, and those that share its memory, in their shapes.
  void write(Variable variable, mlir::Value value, mlir::OpBuilder &builder);
  void rebind(Variable variable, mlir::Value value);
  /// Imports a region, then undoes and returns its writes to outer variables.
  Writes inRegion(llvm::function_ref<void()> import);

private:
  struct State {
    mlir::Value value;
    std::shared_ptr<std::vector<Variable>> sharers;
    bool isVisible = true;
  };

  std::vector<State> all;
  std::unordered_map<int64_t, std::pair<Entry, bool>> entries;
  /// Each variable that was rebound, and what it held before.
  std::vector<std::pair<Variable, mlir::Value>> history;
};

} // namespace pirc::paddle

#endif // PIRC_LIB_PADDLE_VARIABLES_H
