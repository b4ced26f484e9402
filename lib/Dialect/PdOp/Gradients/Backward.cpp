#include "Backward.h"
#include "pirc/Dialect/PdOp/Gradients.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// Whether a gradient can flow into it.
static bool isContinuous(Value value) {
  if (auto array = dyn_cast<ArrayType>(value.getType()))
    return !array.getTensorType() ||
           isa<FloatType>(array.getTensorType().getElementType());
  return (kFloat | kComplex).contains(typeOf(value).dtype);
}

void Backward::propagate(ArrayRef<Operation *> ops) {
  for (Operation *op : ops) {
    bool isReached = false;
    auto schemaOp = dyn_cast<SchemaOp>(op);
    op->walk([&](Operation *inner) {
      for (OpOperand &operand : inner->getOpOperands())
        isReached |=
            wants(operand.get()) &&
            !(schemaOp &&
              specOf(schemaOp, operand.getOperandNumber()).role == Role::Type);
    });
    if (isReached && !op->hasAttr(kStopGradientAttr))
      active.insert_range(
          llvm::make_filter_range(op->getResults(), isContinuous));
  }
}

void Backward::applyRule(Operation *op) {
  auto rule = dyn_cast<GradientOp>(op);
  std::string cause;
  try {
    if (rule) {
      rule.differentiate(*this);
      for (OpResult result : op->getResults())
        require(!gradients.contains(result) || taken.contains(result),
                "has no gradient for its result ", result.getResultNumber());
      return;
    }
  } catch (const Error &error) {
    cause = error.what();
  }
  faults.push_back({op->getName(), op->getLoc(), cause});
  // The sweep goes on with stand-ins, to find the other faults too.
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (wants(operand))
        gradients.try_emplace(operand, operand);
  });
}

void Backward::sweep(ArrayRef<Operation *> ops) {
  Operation *outer = current;
  Location outerLoc = loc;
  for (Operation *op : llvm::reverse(ops)) {
    if (isa<ParameterOp>(op) ||
        llvm::none_of(op->getResults(),
                      [&](Value result) { return gradients.contains(result); }))
      continue;
    current = op;
    loc = helperLoc(op->getLoc());
    applyRule(op);
  }
  current = outer;
  loc = outerLoc;
}

Term Backward::find(Value value) {
  taken.insert(value);
  return {*this, gradients.lookup(value)};
}

Term Backward::gradientOf(Value value) {
  Term gradient = find(value);
  return gradient ? gradient : zerosLike(value);
}

void Backward::give(Value value, Value gradient) {
  if (!value || !gradient || !wants(value))
    return;
  gradient = cast(gradient, typeOf(value).dtype);
  Value &total = gradients[value];
  total = total ? add(total, gradient) : gradient;
}

void Backward::giveSum(Value operand, Value gradient,
                       std::optional<ValueRange> others) {
  if (!operand || !wants(operand))
    return;
  Dims own = typeOf(operand).shape, whole = typeOf(gradient).shape, axes;
  int64_t added = whole.size() - own.size();
  auto mayStretch = [&](int64_t fromEnd) {
    return !others || llvm::any_of(*others, [&](Value other) {
      Dims shape = typeOf(other).shape;
      return other != operand && fromEnd <= shape.size() &&
             shape[shape.size() - fromEnd] != 1;
    });
  };
  bool isIdle = true;
  for (int64_t axis = 0; axis < whole.size(); ++axis) {
    int64_t size = axis < added ? 1 : own[axis - added];
    if (size == kDynamic && mayStretch(whole.size() - axis))
      return give(operand, sumLike(gradient, operand));
    if (size == 1)
      axes.append(axis);
    isIdle &= size != 1 || whole[axis] == 1;
  }
  Term total = (*this)(gradient).summed(isIdle ? Dims() : axes);
  give(operand, added == 0 ? total : total.shapedLike(operand));
}

Term Backward::sumLike(Value x, Value model) {
  return (*this)(x).linearly(
      [&](Term part) { return part.apply<SumLikeOp>(model); });
}

Term Backward::scatterSum(Value shape, Value index, Value updates) {
  return (*this)(updates).linearly([&](Term part) {
    return make<ScatterNdAddOp>(
        {zeros(shape, typeOf(part).dtype), index, part});
  });
}

Term Backward::saved(Value result) {
  if (isa<NoneType>(result.getType())) {
    auto op = result.getDefiningOp<SchemaOp>();
    result.setType(op->getResult(0).getType());
    StaticCall call(op);
    inferResults(call.get());
    result.setType(
        toType(result.getContext(),
               call.results[mlir::cast<OpResult>(result).getResultNumber()]));
  }
  return {*this, result};
}

void Backward::through(function_ref<Value()> expand) {
  Term gradient = slope();
  // It marks where the expansion starts, and is erased with what else is
  // unused.
  Operation *start = ints({}).getDefiningOp();
  Value equal = expand();
  SmallVector<Operation *> ops(llvm::make_pointer_range(
      llvm::make_range(start->getIterator(), builder.getInsertionPoint())));
  propagate(ops);
  give(equal, gradient);
  sweep(ops);
}

Term Backward::zerosLike(Value value) {
  return (*this)(zeros(sizesOf(value), typeOf(value).dtype));
}

Term Backward::countAlong(Value x, const Dims &axes) {
  TensorView type = typeOf(x);
  if (int64_t count = permute(type.shape, axes).product(); count != kDynamic)
    return (*this)(x).number(double(count));
  Value count;
  for (int64_t axis : axes) {
    Value size = sizeAlong(x, axis, DType::I64);
    count = count ? multiply(count, size) : size;
  }
  return (*this)(count).castTo(type.dtype);
}

Term Backward::makeLike(const OpSchema &schema, ArrayRef<OperandGroup> operands,
                        ArrayRef<NamedValue> changes) {
  SmallVector<NamedAttribute> attrs(current->getAttrs());
  for (const NamedValue &change : changes)
    attrs.emplace_back(change.name,
                       toAttribute(builder.getContext(), change.value));
  return {*this, createOp(builder, loc, schema, operands, attrs)->getResult(0)};
}

Dims pd::constantDims(Value value, std::string_view name) {
  std::optional<Tensor> contents = contentsOf(value);
  if (!contents)
    fail("needs a constant '", name, "'");
  return readDims(*contents, name);
}

LogicalResult pd::reportFaults(Location loc, ArrayRef<Backward::Fault> faults) {
  if (faults.empty())
    return success();
  std::map<StringRef, const Backward::Fault *> firsts;
  for (const Backward::Fault &fault : faults)
    firsts[fault.op.getStringRef()] = &fault;
  InFlightDiagnostic error =
      emitError(loc, "cannot differentiate these ops: ")
      << llvm::join(llvm::make_first_range(firsts), ", ");
  for (auto [name, fault] : firsts)
    error.attachNote(fault->loc)
        << "'" << name << "' "
        << (fault->cause.empty() ? "has no gradient rule" : fault->cause);
  return error;
}

LogicalResult pd::makeDifferentiable(func::FuncOp program) {
  // A decomposition may make a fused op, and an expansion a decomposed one.
  return success(succeeded(decompose(program, Keep::Differentiable)) &&
                 succeeded(expandFused(program, Keep::Differentiable)) &&
                 succeeded(decompose(program, Keep::Differentiable)));
}

void pd::registerGradientRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, PdOpDialect *) {
    for (auto *addFamily :
         {addActivationRules, addArithmeticRules, addComplexRules,
          addIndexRules, addLayerRules, addLossRules, addMovementRules,
          addNormRules, addReduceRules, addSpatialRules, addStructureRules})
      addFamily(*context);
  });
}
