#include "Fuzzing.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Npy.h"

using namespace pirc;

static std::string toFile(const Tensor &tensor) {
  return npyHeader(tensor).append(tensor.as<char>(), tensor.numBytes());
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  Tensor tensor;
  try {
    tensor = parseNpy({data, size});
  } catch (const Error &) {
    return 0;
  }
  if (kReal.contains(tensor.dtype))
    convertTensor(tensor, DType::F64);
  if (std::string file = toFile(tensor); toFile(parseNpy(file)) != file)
    llvm::report_fatal_error("the tensor changed as it was written and read");
  return 0;
}
