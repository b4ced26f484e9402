// Walks the program once. An op that prefers NHWC is given it. An op that does
// not mind follows an operand that is already NHWC. All others read a transpose
// back to NCHW, which is erased if nothing does.

#include "Fusing.h"
#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Meta/Rules.h"

namespace pirc::pd {
#define GEN_PASS_DEF_CHANNELSLASTPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static constexpr std::array<int64_t, 4> kToNhwc{0, 2, 3, 1},
    kToNchw{0, 3, 1, 2};

namespace {

class Relayout {
public:
  explicit Relayout(MLIRContext *context) : builder(context) {}
  void visit(SchemaOp op);

private:
  Value transpose(Location loc, Value value, Ints perm) {
    return TransposeOp::create(
        builder, helperLoc(loc), {value},
        {{"perm", std::vector(perm.begin(), perm.end())}});
  }
  Value toNhwc(Value value, Operation *user);
  bool remapAxes(SchemaOp op, SmallVector<Value> &operands,
                 SmallVector<NamedValue> &changes);

  OpBuilder builder;
  /// The NHWC form of a value, and the values whose first form that is.
  DenseMap<Value, Value> twins;
  DenseSet<Value> bornNhwc;
};

struct ChannelsLastPass : pd::impl::ChannelsLastPassBase<ChannelsLastPass> {
  void runOnOperation() override {
    func::FuncOp program = getOperation();
    auto relayOut = [&] {
      Relayout relayout(&getContext());
      for (Operation *op : opsInOrder(program))
        if (auto schemaOp = dyn_cast<SchemaOp>(op);
            schemaOp && failed(reportErrors(op->getLoc(), op->getName(),
                                            [&] { relayout.visit(schemaOp); })))
          return failure();
      return cleanUp(program);
    };
    if (failed(withoutFusions(program, relayOut)))
      signalPassFailure();
  }
};

} // namespace

Value Relayout::toNhwc(Value value, Operation *user) {
  Dims shape = typeOf(value).shape;
  if (shape.size() < 4 && shape.product() == 1)
    return value;
  Value &twin = twins[value];
  if (twin)
    return twin;
  OpBuilder::InsertionGuard guard(builder);
  moveOutOfRegions(builder, value, user);
  Location loc = helperLoc(user->getLoc());
  if (shape.size() < 4)
    value = UnsqueezeOp::create(
        builder, loc,
        {value, createInts(builder, loc, Dims::filled(4 - shape.size(), 0))});
  return twin = transpose(loc, value, kToNhwc);
}

/// Renumbers the op's `axis`. Fails if it is not known, or if the op drops axes
/// and would leave the others in another order.
bool Relayout::remapAxes(SchemaOp op, SmallVector<Value> &operands,
                         SmallVector<NamedValue> &changes) {
  if (auto axis = op->getAttrOfType<IntegerAttr>("axis")) {
    changes.push_back({"axis", kToNchw[normalizeAxis(axis.getInt(), 4)]});
    return true;
  }
  std::optional<Tensor> listed = contentsOf(operands.back());
  if (!listed)
    return false;
  Dims axes = readDims(*listed, "axis");
  if (typeOf(op->getResult(0)).rank() < 4) {
    unsigned dropped = reducedAxes(axes, 4);
    if (!(dropped & 0b0010) && (dropped & 0b1100) != 0b1100)
      return false;
  }
  operands.back() =
      createInts(builder, helperLoc(op.getLoc()), permute(Ints(kToNchw), axes));
  return true;
}

void Relayout::visit(SchemaOp op) {
  const OpSchema &schema = op.getSchema();
  SmallVector<Value> operands(op->getOperands());
  SmallVector<unsigned> images;
  for (auto [index, value] : llvm::enumerate(operands)) {
    if (!isImage(op, index))
      continue;
    if (typeOf(value).rank() > 4)
      return;
    images.push_back(index);
  }
  if (!schema.has(OpFlag::PrefersChannelsLast) &&
      llvm::none_of(images,
                    [&](unsigned i) { return bornNhwc.contains(operands[i]); }))
    return;

  builder.setInsertionPoint(op);
  SmallVector<NamedValue> changes;
  if (auto format = op->getAttrOfType<StringAttr>("data_format")) {
    if (format != "NCHW")
      return;
    changes.push_back({"data_format", std::string("NHWC")});
  } else if (!schema.has(OpFlag::Elementwise) &&
             !(schema.has(OpFlag::AlongAxis) &&
               remapAxes(op, operands, changes))) {
    return;
  }
  for (unsigned index : images)
    operands[index] = toNhwc(operands[index], op);

  SchemaOp twin =
      recreate(builder, channelsLastLoc(op.getLoc()), op, operands, changes);
  for (auto [old, result] :
       llvm::zip_equal(op->getResults(), twin->getResults())) {
    Value replacement = result;
    if (typeOf(result).rank() == 4) {
      replacement = transpose(op.getLoc(), result, kToNchw);
      twins[replacement] = result;
      bornNhwc.insert(replacement);
    }
    old.replaceAllUsesWith(replacement);
  }
  operands = op->getOperands();
  op->erase();
  // At once, so that a long program's ops stay close together in memory.
  for (Value value : operands)
    if (bornNhwc.contains(value) && value.use_empty()) {
      bornNhwc.erase(value);
      twins.erase(value);
      value.getDefiningOp()->erase();
    }
}
