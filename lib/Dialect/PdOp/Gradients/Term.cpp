#include "Term.h"
#include "pirc/Dialect/PdOp/FourierOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

Term Term::number(double value) const {
  return {*graph, graph->number(value, typeOf(*this).dtype)};
}

Term Term::affine(double factor, double shift) const {
  return {*graph, graph->make<ScaleOp>(
                      {*this, createScalar(graph->builder, graph->loc, factor)},
                      {{"bias", shift}})};
}

Term Term::squared() const { return apply<SquareOp>(); }

Term Term::clipped(double least, double most) const {
  return {*graph, graph->make<ClipOp>({*this, graph->number(least, DType::F64),
                                       graph->number(most, DType::F64)})};
}

Term Term::where(Value condition, Value other) const {
  return {*graph,
          graph->make<WhereOp>({condition, *this, other ? other : number(0)})};
}

Term Term::summed(const Dims &axes) const {
  return axes.empty()
             ? *this
             : Term(*graph, graph->make<SumOp>({*this, graph->ints(axes)},
                                               {{"keepdim", true}}));
}

Term Term::shapedLike(Value other) const {
  Dims shape = typeOf(other).shape;
  if (shape == typeOf(*this).shape && !shape.contains(kDynamic))
    return *this;
  Value sizes = graph->sizes(other, 0, shape.size());
  // To `reshape`, a size of 0 may mean the operand's own.
  if (shape.contains(0))
    return {*graph, graph->zeros(sizes, typeOf(*this).dtype)};
  return {*graph, graph->reshape(*this, sizes)};
}

Term Term::linearly(function_ref<Value(Term)> function) const {
  if (!kComplex.contains(typeOf(*this).dtype))
    return {*graph, function(*this)};
  Term real(*graph, function(apply<RealOp>()));
  return real.apply<ComplexOp>(function(apply<ImagOp>()));
}

Term pd::operator+(Term x, Term y) { return x.apply<AddOp>(y); }
Term pd::operator-(Term x, Term y) { return x.apply<SubtractOp>(y); }
Term pd::operator*(Term x, Term y) { return x.apply<MultiplyOp>(y); }
Term pd::operator/(Term x, Term y) { return x.apply<DivideOp>(y); }
Term pd::operator&(Term x, Term y) { return x.apply<LogicalAndOp>(y); }
Term pd::operator<(Term x, double y) {
  return x.apply<LessThanOp>(x.number(y));
}
Term pd::operator<=(Term x, double y) {
  return x.apply<LessEqualOp>(x.number(y));
}
Term pd::operator>(Term x, double y) {
  return x.apply<GreaterThanOp>(x.number(y));
}
Term pd::operator>=(Term x, double y) {
  return x.apply<GreaterEqualOp>(x.number(y));
}
