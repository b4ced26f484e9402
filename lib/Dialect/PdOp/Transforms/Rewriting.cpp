#include "pirc/Dialect/PdOp/Rewriting.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Dialect/PdOp/WeightMemory.h"
#include "pirc/Kernels/Registration.h"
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
    return createConstant(
        builder, loc,
        convertTensor(toUnalignedTensor(constant.getValue()), dtype));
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

FailureOr<Target> pd::parseTarget(Operation *op, StringRef device,
                                  StringRef isa) {
  if (!parseDevice(device))
    return emitError(op->getLoc())
           << "the device is cpu or cuda, not '" << device << "'";
  Target target{&builtinKernels(), namesCpu(device) ? Place::Cpu : Place::Gpu};
  std::optional<Isa> named = isa == "host" ? target.cpu.isa : parseIsa(isa);
  if (!named)
    return emitError(op->getLoc())
           << "the instruction set is host, baseline, "
              "avx2, avx2_vnni, avx512, avx512_vnni, avx512_bf16, amx, "
              "neon_dot, neon_i8mm or neon_bf16, not '"
           << isa << "'";
  target.cpu.isa = *named;
  return target;
}

namespace {
/// An op's builder throws if its rule refuses. This stops that short of MLIR's
/// driver, which is built without exceptions, and then lets no pattern match.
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
    LogicalResult result = failure();
    collectWeights(op);
    hasFailed =
        hasFailed || failed(reportErrors(op->getLoc(), op->getName(), [&] {
          result = inner->matchAndRewrite(op, rewriter);
        }));
    return result;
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

static GreedyRewriteConfig greedyConfig() {
  return GreedyRewriteConfig()
      .setUseTopDownTraversal()
      .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
}

LogicalResult pd::applyPatterns(func::FuncOp program,
                                RewritePatternSet &&patterns) {
  GreedyRewriteConfig config = greedyConfig();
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
  bool changed = false;
  (void)applyPatternsGreedily(program, frozen, config, &changed);
  if (listener)
    listener->report(program);
  return hasFailed ? failure() : changed ? inferTypes(program) : success();
}

LogicalResult pd::cleanUp(func::FuncOp program) {
  (void)applyPatternsGreedily(program, {}, greedyConfig().enableFolding(false));
  return inferTypes(program);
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
