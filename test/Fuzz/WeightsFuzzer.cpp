#include "Fuzzing.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Paddle/Weights.h"
#include "pirc/Support/Elements.h"

using namespace pirc;

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::vector<Tensor> records;
  try {
    records = paddle::readWeights(llvm::MemoryBuffer::getMemBuffer(
        {data, size}, "weights", /*RequiresNullTerminator=*/false));
  } catch (const Error &error) {
    fuzz::checkRefusal(error, "weights");
  }
  for (const Tensor &record : records) {
    mlir::ElementsAttr resource =
        pd::toResource(fuzz::sharedContext(), record, "");
    if (Tensor tensor = pd::toTensor(resource); kReal.contains(tensor.dtype))
      convertTensor(tensor, DType::F64);
    pd::releaseResource(resource);
  }
  return 0;
}
