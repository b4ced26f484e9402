#include "pirc/Dialect/PdOp/Constants.h"

#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Kernels/Registration.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;

bool pd::isSmall(const TensorView &type) {
  return !type.shape.contains(kDynamic) &&
         type.numElements() <= kSmallTensorElements;
}

static ArrayRef<char> bytesOf(const TensorView &tensor) {
  return {tensor.as<char>(), tensor.numBytes()};
}

static AsmResourceBlob blobOf(const Tensor &tensor) {
  return {
      bytesOf(tensor),
      llvm::MinAlign(reinterpret_cast<uintptr_t>(tensor.data), kAlignment),
      [owner = tensor.owner](void *, size_t, size_t) mutable { owner.reset(); },
      /*dataIsMutable=*/false};
}

ElementsAttr pd::toResource(MLIRContext *context, const Tensor &tensor,
                            StringRef name) {
  auto *dialect = context->getLoadedDialect<PdOpDialect>();
  std::scoped_lock lock(dialect->resourcesMutex);
  auto resource = DenseResourceElementsAttr::get(
      cast<ShapedType>(toType(context, tensor)),
      name.empty() ? message("folded_", dialect->resources.size()) : name.str(),
      blobOf(tensor));
  dialect->resources.push_back(resource.getRawHandle());
  return resource;
}

void pd::adoptResource(DenseResourceElementsAttr resource,
                       const Tensor &tensor) {
  auto *dialect = resource.getContext()->getLoadedDialect<PdOpDialect>();
  std::scoped_lock lock(dialect->resourcesMutex);
  dialect->resources.emplace_back(resource.getRawHandle())
      .getResource()
      ->setBlob(blobOf(tensor));
}

ElementsAttr pd::toElements(MLIRContext *context, const Tensor &tensor) {
  ArrayRef<char> bytes = bytesOf(tensor);
  size_t size = sizeOf(tensor.dtype);
  if (!isSmall(tensor) && bytes.drop_front(size) != bytes.drop_back(size))
    return toResource(context, tensor.owner ? tensor : Tensor::copyOf(tensor),
                      "");
  auto type = cast<ShapedType>(toType(context, tensor));
  if (!isSmall(tensor))
    bytes = bytes.take_front(size);
  if (tensor.dtype == DType::Bool) // MLIR packs these into bits.
    return DenseElementsAttr::get(
        type, ArrayRef<bool>(SmallVector<bool>(bytes.begin(), bytes.end())));
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

void pd::checkDense(ElementsAttr elements) {
  if (isa<DenseIntOrFPElementsAttr>(elements))
    return;
  auto resource = dyn_cast<DenseResourceElementsAttr>(elements);
  require(resource != nullptr, "holds elements that are not dense");
  size_t size = toView(resource.getType()).numBytes();
  require(resource.getData().size() == size, "lacks the ", size,
          " bytes of the resource '", resource.getRawHandle().getKey(), "'");
}

Tensor pd::toTensor(ElementsAttr elements) {
  checkDense(elements);
  TensorView view = toView(elements.getType());
  size_t size = sizeOf(view.dtype);
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(elements);
  if (dense && (dense.isSplat() || view.dtype == DType::Bool)) {
    Tensor tensor = Tensor::allocate(view.dtype, view.shape);
    if (view.dtype == DType::Bool)
      llvm::copy(dense.getValues<bool>(), tensor.as<bool>());
    else
      for (size_t at = 0, end = tensor.numBytes(); at < end; at += size)
        llvm::copy(dense.getRawData(), tensor.as<char>() + at);
    return tensor;
  }
  ArrayRef<char> bytes =
      dense ? dense.getRawData()
            : cast<DenseResourceElementsAttr>(elements).getData();
  view.data = const_cast<char *>(bytes.data());
  bool isAligned =
      view.data && llvm::isAddrAligned(llvm::Align(size), view.data);
  return isAligned ? Tensor::borrow(view) : Tensor::copyOf(view);
}

ElementsAttr pd::withType(ElementsAttr elements, Type type) {
  if (auto dense = dyn_cast<DenseElementsAttr>(elements))
    return dense.reshape(cast<ShapedType>(type));
  return DenseResourceElementsAttr::get(
      cast<ShapedType>(type),
      cast<DenseResourceElementsAttr>(elements).getRawHandle());
}

Value pd::createConstant(OpBuilder &builder, Location loc,
                         const Tensor &tensor) {
  ElementsAttr elements = toElements(builder.getContext(), tensor);
  return ConstantOp::create(builder, loc, elements.getType(), elements);
}

Value pd::createInts(OpBuilder &builder, Location loc, Ints values) {
  Tensor tensor = Tensor::allocate(DType::I64, {std::ssize(values)});
  llvm::copy(values, tensor.as<int64_t>());
  return createConstant(builder, loc, tensor);
}

Value pd::createScalar(OpBuilder &builder, Location loc, double value,
                       DType dtype) {
  return createConstant(builder, loc,
                        convertTensor({DType::F64, {1}, &value}, dtype));
}

bool pd::isConstant(Value value) { return value.getDefiningOp<ConstantOp>(); }

std::optional<Tensor> pd::contentsOf(Value value) {
  if (auto constant = value.getDefiningOp<ConstantOp>())
    return toTensor(constant.getValue());
  auto op = value.getDefiningOp<SchemaOp>();
  if (!op || !op.getSchema().operands.empty() ||
      op.getSchema().has(OpFlag::Random))
    return std::nullopt;
  StaticCall call(op);
  inferResults(call.get());
  if (!llvm::all_of(call.results, isSmall))
    return std::nullopt;
  return evaluate(builtinKernels(),
                  call.get())[cast<OpResult>(value).getResultNumber()];
}

static void release(DenseResourceElementsHandle handle) {
  // Assigning a blob frees the old one.
  handle.getResource()->setBlob({});
}

void pd::releaseResource(ElementsAttr elements) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements))
    release(resource.getRawHandle());
}

void pd::releaseUnusedResources(Operation *root) {
  auto *dialect = root->getContext()->getLoadedDialect<PdOpDialect>();
  if (dialect->resources.empty())
    return;
  llvm::DenseSet<const void *> used;
  root->walk([&](Operation *op) {
    if (auto resource = op->getAttrOfType<DenseResourceElementsAttr>("value"))
      used.insert(resource.getRawHandle().getResource());
  });
  for (DenseResourceElementsHandle handle : dialect->resources)
    if (!used.contains(handle.getResource()))
      release(handle);
}

void pd::freezeParameters(func::FuncOp program) {
  DenseSet<StringRef> written;
  for (auto store : program.getOps<SetParameterOp>())
    written.insert(store.getParameterName());
  for (auto parameter :
       llvm::make_early_inc_range(program.getOps<ParameterOp>())) {
    ElementsAttr value = parameter.getValueAttr();
    if (!value || written.contains(parameter.getParameterName()))
      continue;
    Type type = toType(program.getContext(), toView(value.getType()),
                       parameter.getType().getEncoding());
    OpBuilder builder(parameter);
    parameter->replaceAllUsesWith(ConstantOp::create(
        builder, parameter.getLoc(), type, withType(value, type)));
    parameter.erase();
  }
}
