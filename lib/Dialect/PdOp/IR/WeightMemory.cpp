#include "pirc/Dialect/PdOp/WeightMemory.h"

#include "pirc/Dialect/PdOp/Types.h"

using namespace mlir;
using namespace pirc;

bool pd::isHuge(const TensorView &type) {
  constexpr size_t kHugeBytes = size_t{32} << 20;
  return !type.shape.contains(kDynamic) && type.numBytes() >= kHugeBytes;
}

Tensor pd::toUnalignedTensor(ElementsAttr elements) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(elements);
  TensorView view = toView(elements.getType());
  if (!resource || !isHuge(view))
    return toTensor(elements);
  checkDense(elements);
  view.data = const_cast<char *>(resource.getData().data());
  return Tensor::borrow(view);
}

namespace pirc::pd {
/// How much has been made since the last collection.
struct WeightTally : DialectInterface::Base<WeightTally> {
  explicit WeightTally(Dialect *dialect) : Base(dialect) {}

  size_t resources = 0, bytes = 0;
};
} // namespace pirc::pd

void pd::allowCollectingWeights(MLIRContext *context) {
  context->getOrLoadDialect<PdOpDialect>()->addInterfaces<WeightTally>();
}

void pd::collectWeights(Operation *op) {
  constexpr size_t kBytesBetweenWalks = size_t{8} << 20;
  auto *dialect = op->getContext()->getLoadedDialect<PdOpDialect>();
  auto *tally = dialect->getRegisteredInterface<WeightTally>();
  if (!tally)
    return;
  for (; tally->resources < dialect->resources.size(); ++tally->resources)
    if (AsmResourceBlob *blob = dialect->resources[tally->resources].getBlob())
      tally->bytes += blob->getData().size();
  auto module = op->getParentOfType<ModuleOp>();
  if (tally->bytes < kBytesBetweenWalks || !module)
    return;
  tally->bytes = 0;
  DenseSet<const void *> read;
  module.walk([&](Operation *each) {
    auto resource = each->getAttrOfType<DenseResourceElementsAttr>("value");
    if (resource && !(isa<ConstantOp>(each) && each->use_empty()))
      read.insert(resource.getRawHandle().getResource());
  });
  for (DenseResourceElementsHandle handle : dialect->resources)
    if (!read.contains(handle.getResource()))
      handle.getResource()->setBlob({});
}
