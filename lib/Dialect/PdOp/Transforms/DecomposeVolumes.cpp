// Computes volumes as batches of NHWC frames, with the kernels for images. One
// walk keeps them so from layer to layer, which lets batch norms, biases and
// activations fuse as they do for images. Any other op reads the frames put
// together again, which is erased if nothing does.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/SpatialOps.h"
#include "pirc/Dialect/PdOp/VolumeOps.h"
#include "pirc/Meta/Volume.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static constexpr std::array<int64_t, 5> kToLast{0, 2, 3, 4, 1},
    kToFirst{0, 4, 1, 2, 3};

namespace {

/// Two views of one tensor.
struct Frames {
  /// [n, d, h, w, c], and [n * d, h, w, c].
  Value volume, images;
  /// The list [n, d].
  Value lead;
  /// Whether the program has the tensor with its channels last too.
  bool isLast = false;
};

class Framing {
public:
  Framing(OpBuilder &builder, SchemaOp op, DenseMap<Value, Frames> &twins)
      : graph{builder, op.getLoc()}, op(op), twins(twins) {}
  void run();

private:
  Frames ofVolume(Value volume) {
    return {volume, graph.flatten(volume, 0, 2), graph.sizes(volume, 0, 2)};
  }
  Frames ofImages(Value images, Value lead) {
    return {graph.reshape(images, {lead, graph.sizes(images, 1, 4)}), images,
            lead};
  }
  Frames framesOf(Value value);
  NamedAttrList attrsOn(Plane plane);
  Value listOn(Plane plane, StringRef name);
  bool isIdleOn(Plane plane, int64_t size);

  void convolve();
  Value convolveFrames(Value images, Value filter);
  void pool();
  void follow();
  bool takeOperands(SmallVector<Value> &operands, Value &lead);
  void replaceWith(Frames frames, ValueRange others = {});

  GraphBuilder graph;
  SchemaOp op;
  DenseMap<Value, Frames> &twins;
  bool isLast = false;
};

} // namespace

Frames Framing::framesOf(Value value) {
  if (Frames twin = twins.lookup(value); twin.volume && twin.isLast == isLast)
    return twin;
  if (int64_t rank = typeOf(value).rank(); rank < 5)
    value =
        graph.make<UnsqueezeOp>({value, graph.ints(Dims::filled(5 - rank, 0))});
  return ofVolume(isLast ? value : graph.transpose(value, Ints(kToLast)));
}

void Framing::replaceWith(Frames frames, ValueRange others) {
  TensorView type = typeOf(op->getResult(0));
  if (!isLast)
    type.shape = permute(type.shape, kToLast);
  frames.volume.setType(toType(op->getContext(), type));
  Value whole =
      isLast ? frames.volume : graph.transpose(frames.volume, Ints(kToFirst));
  frames.isLast = isLast;
  twins[whole] = frames;
  op->getResult(0).replaceAllUsesWith(whole);
  for (auto [old, result] : llvm::zip(op->getResults().drop_front(), others))
    old.replaceAllUsesWith(result);
  op->erase();
}

NamedAttrList Framing::attrsOn(Plane plane) {
  NamedAttrList attrs(op->getAttrDictionary());
  for (NamedAttribute attr : op->getAttrs())
    if (auto list = dyn_cast<DenseI64ArrayAttr>(attr.getValue()))
      attrs.set(attr.getName(),
                graph.builder.getDenseI64ArrayAttr(onPlane(
                    plane, attr.getName().strref(), list.asArrayRef())));
  attrs.set("data_format", graph.builder.getStringAttr("NHWC"));
  return attrs;
}

static ArrayRef<int64_t> listIn(const NamedAttrList &attrs, StringRef name) {
  auto list = cast_if_present<DenseI64ArrayAttr>(attrs.get(name));
  return list ? list.asArrayRef() : ArrayRef<int64_t>();
}

Value Framing::listOn(Plane plane, StringRef name) {
  return graph.ints(Ints(listIn(attrsOn(plane), name)));
}

/// Whether a window with this many taps leaves the plane as it is.
bool Framing::isIdleOn(Plane plane, int64_t size) {
  NamedAttrList attrs = attrsOn(plane);
  auto allAre = [&](StringRef name, int64_t value) {
    return llvm::all_of(listIn(attrs, name),
                        [&](int64_t given) { return given == value; });
  };
  auto isSet = [&](StringRef name) {
    return attrs.get(name) == graph.builder.getBoolAttr(true);
  };
  return size == 1 && allAre("strides", 1) && allAre("paddings", 0) &&
         allAre("output_padding", 0) && listIn(attrs, "output_size").empty() &&
         !isSet("adaptive") && !isSet("global_pooling");
}

Value Framing::convolveFrames(Value images, Value filter) {
  OperandGroups operands{images, filter};
  bool isTransposed = isa<Conv3dTransposeOp>(op);
  if (isTransposed)
    operands.emplace_back(listOn(Plane::Frame, "output_size"));
  return createOp(graph.builder, graph.loc,
                  isTransposed ? Conv2dTransposeOp::getSchema()
                               : Conv2dOp::getSchema(),
                  operands, attrsOn(Plane::Frame))
      ->getResult(0);
}

/// The taps along the depth become further input channels.
void Framing::convolve() {
  Frames input = framesOf(op->getOperand(0));
  Value filter = op->getOperand(1), lead;
  TensorView weights = typeOf(filter);
  int64_t taps = weights.shape[2],
          groups = op->getAttrOfType<IntegerAttr>("groups").getInt();
  bool isTransposed = isa<Conv3dTransposeOp>(op);
  int64_t depth = typeOf(op->getResult(0)).shape[isLast ? 1 : 2];
  if (depth != kDynamic && depth == typeOf(input.volume).shape[1])
    lead = input.lead;

  auto unfold = [&](int64_t tap) {
    NamedAttrList attrs(op->getAttrDictionary());
    attrs.set("transposed", graph.builder.getBoolAttr(isTransposed));
    attrs.set("tap", graph.builder.getI64IntegerAttr(tap));
    Frames frames = isIdleOn(Plane::Depth, taps)
                        ? input
                        : ofVolume(createOp(graph.builder, graph.loc,
                                            UnfoldDepthOp::getSchema(),
                                            {input.volume, filter}, attrs)
                                       ->getResult(0));
    lead = lead ? lead : frames.lead;
    return frames.images;
  };

  constexpr int64_t kMostLayers = 16;
  Value sums;
  if (isTransposed) {
    Value grouped = graph.transpose(graph.unflatten(filter, 0, {groups}, {}),
                                    {0, 3, 1, 2, 4, 5});
    sums = convolveFrames(unfold(-1), graph.flatten(grouped, 0, 3));
  } else if (groups > 1 && weights.shape[1] == 1 && taps > 0 &&
             taps <= kMostLayers && !kHalf.contains(weights.dtype)) {
    // One layer for each tap stays depthwise, which has the faster kernel.
    for (int64_t tap = 0; tap < taps; ++tap) {
      Value term = convolveFrames(unfold(tap), graph.pick(filter, 2, tap));
      sums = sums ? graph.make<AddOp>({sums, term}) : term;
    }
  } else {
    Value stacked = graph.transpose(filter, {0, 2, 1, 3, 4});
    sums = convolveFrames(unfold(-1), graph.flatten(stacked, 1, 2));
  }
  replaceWith(ofImages(sums, lead));
}

/// Both the maximum and the mean can be taken one plane after the other.
void Framing::pool() {
  Frames frames = framesOf(op->getOperand(0));
  DType dtype = typeOf(frames.images).dtype;
  auto poolOn = [&](Plane plane, Value images) {
    NamedAttrList attrs = attrsOn(plane);
    if (isIdleOn(plane, Dims(Ints(listIn(attrs, "kernel_size"))).product()))
      return images;
    return Value(createOp(graph.builder, graph.loc, Pool2dOp::getSchema(),
                          {images, listOn(plane, "kernel_size")}, attrs)
                     ->getResult(0));
  };
  Value images =
      poolOn(Plane::Frame, graph.cast(frames.images, computeType(dtype)));
  Value volume = ofImages(images, frames.lead).volume;
  Value columns = graph.flatten(graph.flatten(volume, 2, 3), 2, 0);
  Value pooled = poolOn(Plane::Depth, columns);
  if (pooled == columns)
    return replaceWith(ofImages(graph.cast(images, dtype), frames.lead));
  replaceWith(ofVolume(
      graph.reshape(graph.cast(pooled, dtype),
                    {graph.sizes(pooled, 0, 2), graph.sizes(images, 1, 4)})));
}

/// Changes operands into frames if they all have the same `lead`, or only one
/// frame; else into volumes. Returns which.
bool Framing::takeOperands(SmallVector<Value> &operands, Value &lead) {
  SmallVector<std::pair<unsigned, Frames>> taken;
  Dims first;
  bool agree = true;
  for (auto [index, value] : llvm::enumerate(operands)) {
    Dims shape = typeOf(value).shape;
    if (!isImage(op, index) || (shape.size() < 5 && shape.product() == 1))
      continue;
    Frames frames = taken.emplace_back(index, framesOf(value)).second;
    Dims own = typeOf(frames.volume).shape.slice(0, 2);
    if (own == Dims{1, 1})
      continue;
    if (!lead)
      std::tie(lead, first) = std::pair(frames.lead, own);
    agree &= frames.lead == lead || (own == first && !own.contains(kDynamic));
  }
  if (!lead)
    lead = graph.ints({1, 1});
  const OpSchema &schema = op.getSchema();
  agree &= schema.has(OpFlag::Elementwise) || schema.has(OpFlag::Quantizes) ||
           isa<BatchNormOp>(op);
  for (auto &[index, frames] : taken)
    operands[index] = agree ? frames.images : frames.volume;
  return agree;
}

/// An op that does not mind the layout follows an operand that is in frames.
void Framing::follow() {
  const OpSchema &schema = op.getSchema();
  auto twin = llvm::find_if(op->getOpOperands(), [&](OpOperand &operand) {
    return twins.contains(operand.get()) &&
           isImage(op, operand.getOperandNumber());
  });
  if (twin == op->getOpOperands().end() || typeOf(op->getResult(0)).rank() != 5)
    return;
  isLast = twins[twin->get()].isLast;

  SmallVector<Value> operands(op->getOperands());
  SmallVector<NamedValue> changes;
  auto quantAxis = op->getAttrOfType<IntegerAttr>("quant_axis");
  if (auto format = op->getAttrOfType<StringAttr>("data_format")) {
    if (hasChannelsLast(format.strref()) != isLast)
      return;
    changes.push_back(
        {"data_format", std::string(format.size() == 5 ? "NDHWC" : "NHWC")});
  } else if (isa<ConcatOp>(op)) {
    std::optional<Tensor> axis = contentsOf(operands.back());
    if (!axis || isLast)
      return;
    operands.back() =
        graph.ints({kToFirst[normalizeAxis(readInt(*axis, "axis"), 5)]});
  } else if (!schema.has(OpFlag::Elementwise) &&
             !(quantAxis && quantAxis.getInt() < 0)) {
    return;
  }
  Value lead;
  bool isInFrames = takeOperands(operands, lead);
  SchemaOp made = recreate(graph.builder, graph.loc, op, operands, changes);
  Value result = made->getResult(0);
  replaceWith(isInFrames ? ofImages(result, lead) : ofVolume(result),
              made->getResults().drop_front());
}

void Framing::run() {
  auto format = op->getAttrOfType<StringAttr>("data_format");
  isLast = format && hasChannelsLast(format.strref());
  if (isa<Conv3dOp, Conv3dTransposeOp>(op))
    convolve();
  else if (isVolumeLayer(op))
    pool();
  else if (!twins.empty())
    follow();
}

bool pd::isVolumeLayer(Operation *op) {
  return isa<Conv3dOp, Conv3dTransposeOp, Pool3dOp>(op) ||
         (isa<MaxPool3dWithIndexOp>(op) && op->getResult(1).use_empty());
}

LogicalResult pd::decomposeVolumes(func::FuncOp program) {
  SmallVector<Operation *> ops = opsInOrder(program);
  if (llvm::none_of(ops, isVolumeLayer))
    return success();
  OpBuilder builder(program.getContext());
  DenseMap<Value, Frames> twins;
  for (auto op : llvm::make_filter_range(ops, llvm::IsaPred<SchemaOp>)) {
    builder.setInsertionPoint(op);
    if (failed(reportErrors(
            op, [&] { Framing(builder, cast<SchemaOp>(op), twins).run(); })))
      return failure();
  }
  return cleanUp(program);
}
