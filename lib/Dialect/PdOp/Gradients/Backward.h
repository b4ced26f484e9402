// The backward sweep, and what gradient rules are written with.
//
// A rule builds ordinary ops. It may build the gradients of all operands, as
// those that nothing wants are erased. If Paddle has a gradient op for it, it
// may read only the values that that op is given.

#ifndef PIRC_LIB_DIALECT_PDOP_GRADIENTS_BACKWARD_H
#define PIRC_LIB_DIALECT_PDOP_GRADIENTS_BACKWARD_H

#include "Term.h"

namespace pirc::pd {

class Backward : public GraphBuilder {
public:
  /// An op that could not be differentiated. `cause` is empty if it has no
  /// rule.
  struct Fault {
    mlir::OperationName op;
    mlir::Location loc;
    std::string cause;
  };

  Backward(mlir::OpBuilder &builder, mlir::Location loc,
           std::vector<Fault> &faults)
      : GraphBuilder{builder, loc}, faults(faults) {}

  /// Asks for a value's gradient.
  void activate(Value value) { active.insert(value); }
  /// Finds what depends on the active values among `ops`' results.
  void propagate(llvm::ArrayRef<mlir::Operation *> ops);
  /// Applies their rules, from the last to the first.
  void sweep(llvm::ArrayRef<mlir::Operation *> ops);

  Term operator()(Value value) { return {*this, value}; }
  bool wants(Value value) const { return active.contains(value); }
  /// Null if nothing has been given to it.
  Term find(Value value);
  /// Zeros if nothing has.
  Term gradientOf(Value value);
  /// That of the current op's first result.
  Term slope() { return gradientOf(current->getResult(0)); }
  /// Adds to a value's gradient, if it is wanted. Either may be null.
  void give(Value value, Value gradient);
  /// The same for an operand that was broadcast against `others`; or, without
  /// them, against anything.
  void giveSum(Value operand, Value gradient,
               std::optional<mlir::ValueRange> others = {});
  /// An optional result, which its op produces from now on.
  Term saved(Value result);
  /// Differentiates the current op by way of other ops that `expand` builds for
  /// its first result.
  void through(llvm::function_ref<Value()> expand);

  Term zerosLike(Value value);
  /// Undoes the broadcasting of `model`'s shape to x's.
  Term sumLike(Value x, Value model);
  /// Zeros, with updates added as `scatter_nd_add` adds them.
  Term scatterSum(Value shape, Value index, Value updates);
  Value sizesOf(Value value) { return sizes(value, 0, typeOf(value).rank()); }
  /// How many elements x has along all of `axes`, in its dtype.
  Term countAlong(Value x, const Dims &axes);
  /// An op of another kind with the current op's attributes, as far as it has
  /// them.
  template <class Op>
  Term makeLike(llvm::ArrayRef<OperandGroup> operands,
                llvm::ArrayRef<NamedValue> changes = {}) {
    return makeLike(Op::getSchema(), operands, changes);
  }
  Term makeLike(const OpSchema &schema, llvm::ArrayRef<OperandGroup> operands,
                llvm::ArrayRef<NamedValue> changes = {});

  std::vector<Fault> &faults;

private:
  void applyRule(mlir::Operation *op);

  mlir::Operation *current = nullptr;
  llvm::DenseSet<Value> active, taken;
  llvm::DenseMap<Value, Value> gradients;
};

/// The numbers in an operand that has to be a constant.
Dims constantDims(mlir::Value value, std::string_view name);
/// Reports all faults in one error. Succeeds if there is none.
mlir::LogicalResult reportFaults(mlir::Location loc,
                                 llvm::ArrayRef<Backward::Fault> faults);
/// Rewrites the ops that have no rule into ones that do, as far as it can.
mlir::LogicalResult makeDifferentiable(mlir::func::FuncOp program);

/// Makes `rule(op, backward)` the gradient rule of each of `Ops`.
template <class... Ops, class Rule>
void addRule(mlir::MLIRContext &context, Rule) {
  auto attach = [&]<class Op>() {
    struct Model : GradientOp::ExternalModel<Model, Op> {
      void differentiate(mlir::Operation *op, Backward &backward) const {
        Rule()(mlir::cast<Op>(op), backward);
      }
    };
    Op::template attachInterface<Model>(context);
  };
  (attach.template operator()<Ops>(), ...);
}

/// For ops of one tensor: `formula(op, x, out, g)` is the gradient of x.
template <class... Ops, class Formula>
void addFormula(mlir::MLIRContext &context, Formula) {
  addRule<Ops...>(context, [](auto op, Backward &b) {
    b.give(op->getOperand(0),
           Formula()(op, b(op->getOperand(0)), b(op->getResult(0)), b.slope()));
  });
}
#define PIRC_FORMULA(Op, ...)                                                  \
  addFormula<Op>(context,                                                      \
                 [](Op op, Term x, Term out, Term g) { return __VA_ARGS__; })
/// Passes the overloads of a function as a rule.
#define PIRC_RULE(function) [](auto op, Backward &b) { function(op, b); }

/// For ops that only copy elements, and pad with zeros once they have
/// `changes`. It numbers the elements, runs the op on those numbers to see
/// where each went, and adds the gradient back there.
void scatterBack(SchemaOp op, Backward &b,
                 llvm::ArrayRef<NamedValue> changes = {});
/// The gradient of warpctc's logits, from its second result.
mlir::Value ctcGradient(GraphBuilder &graph, mlir::Value slopes,
                        mlir::Value lossGrad, mlir::Value lengths,
                        bool normByTimes);

void addActivationRules(mlir::MLIRContext &context);
void addArithmeticRules(mlir::MLIRContext &context);
void addComplexRules(mlir::MLIRContext &context);
void addIndexRules(mlir::MLIRContext &context);
void addLayerRules(mlir::MLIRContext &context);
void addLossRules(mlir::MLIRContext &context);
void addMovementRules(mlir::MLIRContext &context);
void addNormRules(mlir::MLIRContext &context);
void addReduceRules(mlir::MLIRContext &context);
void addSpatialRules(mlir::MLIRContext &context);
void addStructureRules(mlir::MLIRContext &context);

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_GRADIENTS_BACKWARD_H
