// Values with arithmetic, so that a formula reads as one.

#ifndef PIRC_LIB_DIALECT_PDOP_GRADIENTS_TERM_H
#define PIRC_LIB_DIALECT_PDOP_GRADIENTS_TERM_H

#include "../Transforms/GraphBuilder.h"

namespace pirc::pd {

struct Term : mlir::Value {
  Term() = default;
  Term(GraphBuilder &graph, Value value) : Value(value), graph(&graph) {}

  /// An op whose first operand this is.
  template <class Op>
  Term apply(llvm::ArrayRef<NamedValue> attrs = {}) const {
    return {*graph, graph->make<Op>({*this}, attrs)};
  }
  template <class Op>
  Term apply(Value other) const {
    return {*graph, graph->make<Op>({*this, other})};
  }
  /// A constant of this one's dtype.
  Term number(double value) const;
  /// factor * this + shift.
  Term affine(double factor, double shift) const;
  Term squared() const;
  Term clipped(double least, double most) const;
  Term castTo(DType dtype) const { return {*graph, graph->cast(*this, dtype)}; }
  /// Where the condition holds this, and elsewhere `other` or zero.
  Term where(Value condition, Value other = {}) const;
  /// The sum over `axes`, which stay with size 1. No axes means none.
  Term summed(const Dims &axes) const;
  /// With the sizes of `other`, which has as many elements.
  Term shapedLike(Value other) const;
  /// A real linear function of this, even if it is complex and the function's
  /// ops take no complex numbers.
  Term linearly(llvm::function_ref<Value(Term)> function) const;

  GraphBuilder *graph = nullptr;
};

Term operator+(Term x, Term y);
Term operator-(Term x, Term y);
Term operator*(Term x, Term y);
Term operator/(Term x, Term y);
Term operator<(Term x, double y);
Term operator<=(Term x, double y);
Term operator>(Term x, double y);
Term operator>=(Term x, double y);
Term operator&(Term x, Term y);
inline Term operator-(Term x) { return x.affine(-1, 0); }
inline Term operator+(Term x, double y) { return x.affine(1, y); }
inline Term operator-(Term x, double y) { return x.affine(1, -y); }
inline Term operator-(double x, Term y) { return y.affine(-1, x); }
inline Term operator*(Term x, double y) { return x.affine(y, 0); }

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_GRADIENTS_TERM_H
