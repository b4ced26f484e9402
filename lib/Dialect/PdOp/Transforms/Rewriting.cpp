#include "pirc/Dialect/PdOp/Rewriting.h"

#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Spellings.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

SchemaOp pd::createOp(OpBuilder &builder, Location loc, const OpSchema &schema,
                      ArrayRef<OperandGroup> groups,
                      ArrayRef<NamedAttribute> attrs, TypeRange results) {
  OperationState state(loc, message("pd_op.", schema.name));
  for (NamedAttribute attr : attrs)
    if (schema.findAttr(attr.getName().strref()) >= 0)
      state.attributes.set(attr.getName(), attr.getValue());
  state.addTypes(results);
  buildSchemaOp(state, schema, groups, {});
  return cast<SchemaOp>(builder.create(state));
}

SchemaOp pd::recreate(OpBuilder &builder, Location loc, SchemaOp op,
                      ValueRange operands, ArrayRef<NamedValue> changes) {
  SmallVector<NamedAttribute> attrs(op->getAttrs());
  for (const NamedValue &change : changes)
    attrs.emplace_back(change.name,
                       toAttribute(op->getContext(), change.value));
  return createOp(builder, loc, op.getSchema(),
                  groupOperands(operands, groupSizesOf(op)), attrs,
                  op->getResultTypes());
}

Value pd::castTo(OpBuilder &builder, Location loc, Value value, DType dtype) {
  if (typeOf(value).dtype == dtype)
    return value;
  if (auto constant = value.getDefiningOp<ConstantOp>())
    return createConstant(builder, loc,
                          convertTensor(toTensor(constant.getValue()), dtype));
  return CastOp::create(builder, loc, {value}, {{"dtype", dtype}});
}

Value pd::reshapeTo(OpBuilder &builder, Location loc, Value value,
                    const Dims &shape) {
  TensorView type = typeOf(value);
  if (type.shape == shape)
    return value;
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant)
    return ReshapeOp::create(builder, loc,
                             {value, createInts(builder, loc, shape)});
  Type reshaped = toType(builder.getContext(), {type.dtype, shape});
  return ConstantOp::create(builder, loc, reshaped,
                            withType(constant.getValue(), reshaped));
}

void pd::moveOutOfRegions(OpBuilder &builder, Value value, Operation *user) {
  builder.setInsertionPoint(
      value.getParentBlock()->findAncestorOpInBlock(*user));
}

SmallVector<Operation *> pd::opsInOrder(func::FuncOp program) {
  SmallVector<Operation *> ops;
  program.getBody().walk<WalkOrder::PreOrder>(
      [&](Operation *op) { ops.push_back(op); });
  return ops;
}

LogicalResult pd::checkDevice(Operation *op, StringRef device) {
  if (parseDevice(device))
    return success();
  return emitError(op->getLoc())
         << "the device is cpu or cuda, not '" << device << "'";
}

namespace {
/// Reports what a pattern throws, and then lets no pattern match. MLIR's driver
/// is built without exceptions, and would leak all that it holds.
struct GuardedPattern : RewritePattern {
  template <class... Root>
  GuardedPattern(std::unique_ptr<RewritePattern> &pattern, bool &hasFailed,
                 Root... root)
      : RewritePattern(root..., pattern->getBenefit(), pattern->getContext()),
        inner(std::move(pattern)), hasFailed(hasFailed) {
    setDebugName(inner->getDebugName());
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    // The pattern may have erased the op by the time it throws.
    Location loc = op->getLoc();
    OperationName name = op->getName();
    try {
      return hasFailed ? failure() : inner->matchAndRewrite(op, rewriter);
    } catch (const Error &error) {
      hasFailed = true;
      return emitError(loc) << "'" << name << "' op " << error.what();
    }
  }

  static void wrap(std::unique_ptr<RewritePattern> &pattern, bool &hasFailed);

  std::unique_ptr<RewritePattern> inner;
  bool &hasFailed;
};

/// Tells an observer of patterns. A pattern may fail on an op and succeed
/// later, so only the reasons that stand at the end are reported.
struct PatternListener : RewriterBase::Listener {
  struct Miss {
    const Pattern *pattern;
    std::string reason;
    bool operator==(const Miss &) const = default;
  };

  explicit PatternListener(PassObserver &observer) : observer(observer) {}

  void notifyPatternBegin(const Pattern &pattern, Operation *op) override {
    current = &pattern;
    root = op;
    if (auto known = misses.find(op); known != misses.end())
      llvm::erase_if(known->second, [&](const Miss &miss) {
        return miss.pattern == &pattern;
      });
  }
  void notifyPatternEnd(const Pattern &pattern, LogicalResult status) override {
    if (succeeded(status))
      observer.count(nameOf(pattern));
  }
  void notifyMatchFailure(Location loc,
                          function_ref<void(Diagnostic &)> explain) override {
    Diagnostic reason(loc, DiagnosticSeverity::Remark);
    explain(reason);
    if (Miss miss{current, reason.str()};
        !llvm::is_contained(misses[root], miss))
      misses[root].push_back(miss);
  }
  void notifyOperationErased(Operation *op) override { misses.erase(op); }

  void report(func::FuncOp program) {
    for (Operation *op : opsInOrder(program))
      for (const Miss &miss : misses.lookup(op))
        observer.missed(op, nameOf(*miss.pattern), miss.reason);
  }
  /// MLIR names a pattern after its C++ type, if nobody else does.
  static StringRef nameOf(const Pattern &pattern) {
    std::optional<OperationName> op = pattern.getRootKind();
    return op && pattern.getDebugName().ends_with("Pattern")
               ? op->stripDialect()
               : pattern.getDebugName();
  }

  PassObserver &observer;
  const Pattern *current = nullptr;
  Operation *root = nullptr;
  DenseMap<Operation *, std::vector<Miss>> misses;
};
} // namespace

void GuardedPattern::wrap(std::unique_ptr<RewritePattern> &pattern,
                          bool &hasFailed) {
  auto wrapAs = [&](auto... root) {
    pattern = std::make_unique<GuardedPattern>(pattern, hasFailed, root...);
  };
  if (std::optional<OperationName> name = pattern->getRootKind())
    wrapAs(name->getStringRef());
  else if (std::optional<TypeID> id = pattern->getRootInterfaceID())
    wrapAs(MatchInterfaceOpTypeTag(), *id);
  else if (std::optional<TypeID> trait = pattern->getRootTraitID())
    wrapAs(MatchTraitOpTypeTag(), *trait);
  else
    wrapAs(MatchAnyOpTypeTag());
}

/// Whether the greedy driver has work: a dead op, a constant to hoist or merge,
/// or a pattern that matches, which is applied. Most sets of patterns find
/// nothing to do, which takes one walk here and several there.
static bool startRewriting(func::FuncOp program,
                           const FrozenRewritePatternSet &patterns,
                           RewriterBase::Listener *listener) {
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(program.getContext());
  rewriter.setListener(listener);
  auto apply = [&](Operation *op) {
    if (!listener)
      return applicator.matchAndRewrite(op, rewriter);
    auto begin = [&](const Pattern &pattern) {
      return listener->notifyPatternBegin(pattern, op), true;
    };
    auto end = [&](const Pattern &pattern) {
      return listener->notifyPatternEnd(pattern, success()), success();
    };
    return applicator.matchAndRewrite(op, rewriter, begin, {}, end);
  };
  DenseSet<Attribute> constants;
  bool isAtTop = true;
  auto visit = [&](Operation *op) {
    auto constant = dyn_cast<ConstantOp>(op);
    isAtTop &= constant != nullptr;
    bool hasWork =
        isOpTriviallyDead(op) ||
        (constant ? !isAtTop || !constants.insert(constant.getValue()).second
                  : succeeded(apply(op)));
    return hasWork ? WalkResult::interrupt() : WalkResult::advance();
  };
  return program.getBody().walk<WalkOrder::PreOrder>(visit).wasInterrupted();
}

LogicalResult pd::applyPatterns(func::FuncOp program,
                                RewritePatternSet &&patterns) {
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(
      GreedySimplifyRegionLevel::Disabled);
  if (failed(inferTypesIfDeclared(program)))
    return failure();
  bool hasFailed = false;
  for (std::unique_ptr<RewritePattern> &pattern : patterns.getNativePatterns())
    GuardedPattern::wrap(pattern, hasFailed);
  FrozenRewritePatternSet frozen(std::move(patterns));
  std::optional<PatternListener> listener;
  if (PassObserver *observer = PassObserver::of(program.getContext()))
    config.setListener(&listener.emplace(*observer));
  // Every rewrite leaves a right program, whether or not they converge.
  if (startRewriting(program, frozen, config.getListener()))
    (void)applyPatternsGreedily(program, frozen, config);
  if (listener)
    listener->report(program);
  return hasFailed ? failure() : inferTypes(program);
}

void pd::addSchemaPattern(RewritePatternSet &patterns, SchemaRewrite *rewrite,
                          PatternBenefit benefit) {
  struct Pattern : OpInterfaceRewritePattern<SchemaOp> {
    Pattern(MLIRContext *context, SchemaRewrite *rewrite,
            PatternBenefit benefit)
        : OpInterfaceRewritePattern(context, benefit), rewrite(rewrite) {}
    LogicalResult matchAndRewrite(SchemaOp op,
                                  PatternRewriter &rewriter) const override {
      return rewrite(op, rewriter);
    }
    SchemaRewrite *rewrite;
  };
  patterns.add<Pattern>(patterns.getContext(), rewrite, benefit);
}
